import os

from flex.base.home import Home
from flex.cell import store
from tests.history.histories import Transcript, build, contents, files_holding, overwrite


def test_the_question_says_how_many_sessions_exist_only_there(home, flex):
    sessions = [Transcript(home, name) for name in "abcd"]
    sessions[0].ask("Also in the second cell")
    build("second")
    for session in sessions[1:]:
        session.ask("Hello")
    build()
    for session in sessions[:3]:
        session.path.unlink()

    assert "Of its 4 sessions, 2 exist only there" in flex("remove", "claude_code", code=1).stderr
    assert flex.json("remove", "claude-code", "--dry-run")["sessions_only_here"] == 2
    assert len(contents()) == 4


def test_backups_and_caches_go_with_it_and_nothing_else(home, flex):
    other = build("other")
    session = Transcript(home, "a")
    session.ask("About the quokka42")
    cell = build()
    store.copy_file(cell.path, f"{Home().make('backups')}/{cell.uuid}.format-1.db")
    store.copy_file(cell.path, f"{Home().make('cache', cell.uuid)}/reembed.db")
    others = home.write(f".flex/backups/{other.uuid}.format-1.db", "kept")

    flex("remove", "claude_code", "--yes")

    assert files_holding(home / ".flex", "quokka42") == []
    assert not (home / ".flex/cache" / cell.uuid).exists()
    assert others.exists() and session.path.exists() and os.path.exists(other.path)
    assert "no cell named" in flex("remove", "claude_code", "--yes", code=1).stderr


def test_a_damaged_cell_can_be_removed_with_a_warning(home, flex):
    cell = build()
    overwrite(cell.path, 0, bytes(100))
    assert "may hold sessions that exist nowhere else" in flex("remove", "claude_code", code=1).stderr
    flex("remove", "claude_code", "--yes")
    assert os.listdir(home / ".flex/cells") == []
