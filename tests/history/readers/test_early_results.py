import pytest

from tests.history.readers.transcripts import Claude, encode


@pytest.mark.parametrize("read_between", [False, True])
def test_a_result_written_ahead_of_its_call_is_kept(home, build, read_between):
    session = Claude().user("look").tool("Bash", {"command": "make"}, "Exit code 2\nboom", error=True)
    session.tool("mcp__flex__flex", {"query": "x"}, "recalled rows")
    prompt, call, result, own_call, own_result = session.records
    if read_between:
        home.write(session.path, encode([prompt, result, own_result]))
        build("claude-code")
    session.records = [prompt, result, own_result, call, own_call]
    assert build(session).calls("file_body, success, exit_status") == [("Exit code 2\nboom", 0, 2), (None, None, None)]
