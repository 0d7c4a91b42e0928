"""When the prompt hook speaks, why, and what an item says."""

import subprocess

import pytest

from flex.base.home import Home
from flex.recall import log
from tests.history.readers.transcripts import CWD, Claude
from tests.recall.remembering import ANSWER, QUESTION, ask, build, fire, items, shop

PULL = "https://github.com/acme/shop/pull/"
REVIEW = "Review the current branch and report actionable findings about correctness, regressions and security"
PLAN = (
    "Implement the following plan:\n\nPaint the mascot purple.\n\nIf you need specific details from before exiting"
    " plan mode (like exact code snippets, error messages, or content you generated), read the full transcript at: /t"
)


def on_branch(name, branch, day):
    session = Claude(name, day=day)
    session.common["gitBranch"] = branch
    return session


def last_reason():
    return log.entries(Home())[-1]["reason"]


def lived_in(home):
    shop(home)
    quota = on_branch("quota", "feat/quota-tiers", 3).user("Cap uploads for free accounts")
    quota.tool("Edit", {"file_path": f"{CWD}/src/limits.py", "old_string": "a", "new_string": "b"}, "ok")
    quota.assistant("Free accounts stop at 50 uploads: maxUploads counts them, on feat/quota-tiers.")
    quota.turn("deploy\nerror: migrate: relation already has a primary key", "The migration ran twice. It is guarded.")
    quota.turn("Хорошо, давай продолжай дальше", "Удалил старую таблицу скидок.")
    quota.turn("vale, sigue adelante", "Sigo adelante: borré la tabla.")
    quota.turn("commit/push", "Done with commit/push. And 1+2 is 3.")
    review = on_branch("review", "fix/rounding", 4).turn(REVIEW, "No findings on correctness, regressions or security.")
    pull = Claude("pull", day=5).turn(f"Look at the review comments on {PULL}41", "The comments need no action.")
    pull.user("If you need specific details from before compaction, read the full transcript.", isCompactSummary=True)
    build(quota, review, pull, home=home)


def test_it_speaks_for_a_cue_and_the_log_names_it(home):
    lived_in(home)
    for prompt, cue, told in [
        (QUESTION, "looks back", ANSWER),
        ("how does the basket apply a coupon?", "asks something new", "coupon rule"),
        ("raise maxUploads for free accounts", "names a symbol", "50 uploads"),
        ("tidy lib/limits.py:40 for free accounts", "names a file", "50 uploads"),
        ("rebase the branch feat/quota-tiers", "names a branch", "50 uploads"),
        ("fatal: relation already has a primary key", "names an error", "ran twice"),
        ("reply to the comments on PR 41", "names a pull request", "no action"),
        ("make the basket coupon rule idempotent", "names a rare term", "coupon rule"),
    ]:
        assert told in ask(prompt), (prompt, last_reason())
        assert cue in last_reason()


def test_a_name_is_known_in_another_spelling_and_a_word_in_another_form(home):
    lived_in(home)
    build(Claude("ru", day=6).turn("Почини корзину", "Корзина теряла купоны после оплаты заказа."), home=home)

    for prompt in ("raise MAX_UPLOADS for free accounts", "raise --max-uploads for free accounts"):
        assert "50 uploads" in ask(prompt) and "names a symbol" in last_reason(), prompt
    assert "теряла купоны" in ask("почему в корзине нет купонов при оплате?")
    assert ask("document --basket and --verbose") == "", "a flag is not the word that it is made of"


def test_an_opening_task_gets_the_turn_that_changed_what_it_names(home):
    talk = "The ssh transport in ssh.py has a retry and a keepalive."
    talks = [Claude(f"talk{day}", day=day).turn(f"Describe module {day}", talk) for day in range(2, 16)]
    work = Claude("work", day=1).user("Reach servers without https")
    work.tool("Edit", {"file_path": f"{CWD}/net/ssh.py", "old_string": "a", "new_string": "b"}, "ok")
    work.assistant("The ssh transport makes one retry, since a second locks the account. It sends a keepalive.")
    build(work, *talks, home=home)

    for prompt in ("add a keepalive and a retry to net/ssh.py", "add a retry to the ssh transport"):
        (item,) = items(ask(prompt))
        assert "locks the account" in item and "Changed: ssh.py" in item
        assert "an earlier turn changed" in last_reason()
    for prompt in (
        "add a keepalive and a retry to vendor/ssh.py",
        "rotate the ssh keys",
        "retry the keepalive over ssh",
    ):
        assert ask(prompt) == "", prompt
    now = Claude("now", day=20).turn("Speed up the invoice export", "The ledger query is the slow part.")
    own = {"session": now.id, "host": "claude-code", "transcript": str(now.save(home))}
    assert ask("add a retry to the ssh transport", **own) == ""


def test_the_brief_has_the_last_work_on_the_branch_that_is_checked_out(home, tmp_path):
    checkout = tmp_path / "checkout"
    subprocess.run(["git", "init", "-q", "-b", "feat/tiers", checkout], check=True)
    work = on_branch("work", "feat/tiers", 1)
    review = on_branch("review", "feat/tiers", 2)
    others = [on_branch(f"other{day}", "main", day) for day in range(3, 7)]
    for session in (work, review, *others):
        session.common["cwd"] = str(checkout)
    work.user("Cap uploads").tool("Write", {"file_path": f"{checkout}/limits.py", "content": "a"}, "ok")
    review.turn(REVIEW, "No findings.")
    build(work, review, *[other.turn(f"Task {at}", "Done.") for at, other in enumerate(others)], home=home)

    told = items(fire("session_start", cwd=str(checkout)))
    assert len(told) == 4 and "Cap uploads" in told[-1] and "No findings" not in "".join(told)
    (checkout / ".git/HEAD").write_text("ref: refs/heads/main\n")
    assert "Cap uploads" not in fire("session_start", cwd=str(checkout))


def test_it_is_quiet_without_one_and_the_log_says_why(home):
    lived_in(home)
    for prompt, why in [
        ("1+2", "no subject"),
        ("commit/push", "no subject"),
        ("хорошо, продолжай", "routine"),
        ("давай дальше?", "routine"),
        ("sigue adelante", "routine"),
        (REVIEW, "another branch"),
        (f"Look at the review comments on {PULL}42", "another branch or pull request"),
        ("are the review comments on PR 42 fair?", ""),
        (PLAN, "no cue"),
        (f"<agent-message from='a'>\n{QUESTION}\n</agent-message>", "no person"),
    ]:
        assert ask(prompt, host="claude-code") == "", (prompt, last_reason())
        assert why in last_reason(), prompt


@pytest.mark.parametrize("is_stored", [True, False])
def test_what_the_conversation_has_covered_is_no_cue(home, is_stored):
    shop(home)
    now = Claude("now", day=9).turn("Speed up the invoice export", "The ledger query is the slow part.")
    path = now.user(QUESTION).save(home)
    if is_stored:
        build(now, home=home)
    own = {"session": now.id, "host": "claude-code", "transcript": str(path)}

    assert ask(**own) == "" and "covered" in last_reason()
    assert "coupon rule" in ask("why did the basket apply the coupon twice?", **own)
    assert ANSWER in ask("why did the invoice export time out last month?", **own)


def test_a_prompt_that_the_host_has_already_written_down_does_not_cover_itself(home):
    shop(home)
    now = Claude("now", day=9).user(QUESTION)
    assert ANSWER in ask(session=now.id, host="claude-code", transcript=str(now.save(home)))


def test_a_sub_agent_does_not_use_up_its_parents_recall(home):
    shop(home)
    assert ask(session="parent", agent_id="child") == ""
    assert ANSWER in ask(session="parent")


def test_an_item_says_what_was_asked_what_came_of_it_and_where(home):
    session = on_branch("tax", "fix/vat", 2).turn("Receipts show the wrong VAT", "Shall I round it half up?")
    session.user("yes, do that").assistant("The stocktake ledger rounds each receipt line, so I sum them first.")
    session.tool("Bash", {"command": "git commit -m 'Sum first'"}, "[fix/vat 1a2b3c4] Sum first").assistant("Mended.")
    build(session, home=home)

    (item,) = items(ask("how does the stocktake ledger round?"))

    assert item.startswith("- 2026-03-02 ") and ": Asked: Receipts show the wrong VAT | The stocktake" in item
    assert item.endswith(" | Ended: Mended. | Outcome: 1 commit on fix/vat")


@pytest.mark.parametrize(
    ("prompt", "reply", "is_reversal"),
    [
        ("It keeps evicting.", "Replaced Memcached with Valkey everywhere.", True),
        ("Memcached muss weg.", "Ich habe Memcached durch Valkey ersetzt.", True),
        ("Is all well?", "Memcached is healthy, and I removed a stray log line about Valkey.", False),
    ],
)
def test_a_decision_comes_with_its_later_reversal(home, prompt, reply, is_reversal):
    decided = Claude("decided").turn("Pick a cache", "The catalogue cache will use Memcached for five minutes.")
    build(decided, Claude("later", day=20).turn(prompt, reply), home=home)

    (item,) = items(ask("which cache does the catalogue use?"))

    assert "five minutes" in item and (" | Later, 2026-03-20 (" in item and item.endswith(reply)) == is_reversal


def test_a_short_decision_in_mid_session_is_no_go_ahead(home):
    session = Claude().turn("Set up the queue", "Which one?").turn("NATS: compliance forbids hosted brokers", "Done.")
    build(session, home=home)
    assert "compliance" in ask("why did we pick NATS?") and "compliance" in ask("why NATS over hosted brokers?")


def test_a_task_gets_the_answer_to_an_earlier_question_on_its_subject(home):
    build(Claude().turn("Why does the refund worker use a jittered backoff?", "The bank throttles bursts."), home=home)
    assert "throttles" in ask("Change the jittered backoff of the refund worker")


def test_work_that_the_user_had_undone_at_once_says_so(home):
    session = Claude().turn("Pick a cache", "The catalogue cache now lives in memory.").turn("revert that", "Done.")
    build(session, home=home)
    assert items(ask("which cache does the catalogue use?"))[0].endswith("): revert that")


def test_a_task_gets_one_turn_by_its_first_words_and_an_unbroken_stretch(home):
    filler = "Nothing else in this sentence matters at all. " * 30
    fact = "The flag **maxUploads** in [limits.py](/src/limits.py:4) caps `**/*.png` of free accounts. Paid ones pass."
    build(*(Claude(f"s{n}").turn("Look", f"## Take {n}\n{filler}{fact} {filler}") for n in range(5)), home=home)

    block = ask("raise maxUploads for free accounts")

    (item,) = items(block)
    assert "Look | Take " in item and len(block) < 1000
    assert " … The flag maxUploads in limits.py caps `**/*.png` of free accounts. Paid ones pass. Nothing" in item


def changed(session, prompt, reply):
    session.user(prompt).tool("Write", {"file_path": f"{CWD}/limits.py", "content": reply}, "ok")
    return session.assistant(reply)


def asking_on(branch, home):
    """A session whose host has noted its branch, and nothing else yet."""
    now = on_branch(f"now-{branch.replace('/', '-')}", branch, 28).user("<command-name>/clear</command-name>")
    return {"session": now.id, "host": "claude-code", "transcript": str(now.save(home))}


def test_a_task_gets_the_change_and_a_check_its_earlier_findings_on_the_same_branch_only(home):
    talk = "Uploads of guests are counted for each calendar month."
    talks = [on_branch(f"talk{day}", "main", day).turn(f"Describe module {day}", talk) for day in range(1, 15)]
    work = changed(on_branch("work", "feat/tiers", 15), "Cap them", "Uploads of guests stop at 50 a month.")
    work.turn("What is this branch?", "It is about uploads of guests, counted for each month.")
    review = on_branch("review", "feat/tiers", 16).turn(REVIEW, "One finding: the counter races, a correctness bug.")
    mend = on_branch("mend", "feat/tiers", 17).user("commit")
    mend.tool("Bash", {"command": "git commit -m Lock"}, "[feat/tiers 1a2b3c4] Lock").assistant("Done.")
    build(work, review, mend, *talks, home=home)
    task = "warn guests about their uploads each month"

    (item,) = items(ask(task, **asking_on("feat/tiers", home)))
    assert "stop at 50" in item and item.endswith("Since then: 1 commit on this branch")
    assert "earlier work on this branch" in last_reason()
    assert "counter races" in ask(REVIEW, **asking_on("feat/tiers", home))
    assert ask("paint the mascot purple", **asking_on("feat/tiers", home)) == ""
    for branch in ("feat/other", "main"):
        assert ask(task, **asking_on(branch, home)) == ask(REVIEW, **asking_on(branch, home)) == ""


def test_the_branch_that_is_checked_out_counts(home, tmp_path):
    checkout = tmp_path / "checkout"
    subprocess.run(["git", "init", "-q", "-b", "feat/tiers", checkout], check=True)
    review = on_branch("review", "feat/tiers", 2)
    review.common["cwd"] = str(checkout)
    build(review.turn(REVIEW, "One finding: the counter races, a correctness bug."), home=home)

    assert "counter races" in ask(REVIEW, cwd=checkout)
    (checkout / ".git/HEAD").write_text("ref: refs/heads/feat/other\n")
    assert ask(REVIEW, cwd=checkout) == ""


def test_the_noted_branch_counts_where_git_keeps_its_own_in_a_reftable(home, tmp_path):
    checkout = tmp_path / "checkout"
    subprocess.run(["git", "init", "-q", checkout], check=True)
    review = on_branch("review", "feat/tiers", 2)
    review.common["cwd"] = str(checkout)
    build(review.turn(REVIEW, "One finding: the counter races, a correctness bug."), home=home)
    (checkout / ".git/HEAD").write_text("ref: refs/heads/.invalid\n")

    assert "counter races" in ask(REVIEW, cwd=checkout, **asking_on("feat/tiers", home))


def test_a_go_ahead_that_many_sessions_have_said_gets_nothing_from_the_branch(home):
    go_on = "vale, sigue adelante"
    others = [Claude(f"s{day}", day).turn(f"Describe module {day}", "Listo.").turn(go_on, "Ya.") for day in range(1, 9)]
    work = on_branch("work", "feat/tiers", 15).turn("Cap the guests", "Shall I?")
    build(changed(work, go_on, "Vale, sigo adelante: borré la tabla de descuentos."), *others, home=home)
    now = on_branch("now", "feat/tiers", 20).turn("Paint the mascot purple", "Shall I start with its hat?")
    own = {"session": now.id, "host": "claude-code", "transcript": str(now.save(home))}

    assert ask(go_on, **own) == ""
    assert "borré" in ask("restaura la tabla de descuentos", **own)


def test_a_passage_keeps_the_stars_of_code(home):
    build(changed(Claude(), "Cap them", "**Done:** maxUploads comes from `merge(**free, **paid)`."), home=home)
    assert "Done: maxUploads comes from `merge(**free, **paid)`." in ask("raise maxUploads")


def test_what_was_pasted_in_mid_session_is_a_cue_only_by_its_error(home):
    lived_in(home)
    now = Claude("now", day=9).turn("Speed up the invoice export", "The ledger query is the slow part.")
    own = {"session": now.id, "host": "claude-code", "transcript": str(now.save(home))}

    assert ask("$ shop --max-uploads 50\nfree accounts", **own) == ""
    assert ask('$ migrate -v\nlevel=INFO msg="relation already has a primary key"', **own) == ""
    assert "ran twice" in ask('$ migrate\nerr="relation already has a primary key"', **own | {"session": "other"})
    assert "ran twice" in ask("$ migrate\nerror: migrate: relation already has a primary key", **own)


def test_a_reply_that_the_user_pastes_is_not_given_back(home):
    said = "The flag maxUploads caps free accounts too early.\nThe counter of maxUploads races between two workers."
    build(changed(Claude(), "Cap them", said), home=home)
    assert ask(f"mend these:\n{said}") == "" and "races" in ask("mend the counter of maxUploads")


def test_a_later_remark_is_no_reversal(home):
    first = Claude("first").turn("Answer the buyers", "I wrote the catalogue FAQ The end is still open.")
    later = Claude("later", day=20).turn("move the FAQ down", "The FAQ is now right before Contributing.")
    build(first, later.turn("tidy", "Let me remove the unused files."), home=home)
    assert "Later" not in items(ask("who wrote the catalogue FAQ?"))[0]
