import pytest

from glitchwatch.report.filing import destinations
from tests.report.filing.folder import BUG


def test_the_environment_names_trackers_only_when_no_flag_does(
    github, jira, file, monkeypatch, tmp_path
):
    assert destinations() == []
    monkeypatch.setenv("GLITCHWATCH_GITHUB", "acme/quest")
    monkeypatch.setenv("GLITCHWATCH_JIRA", "qa")
    assert [destination.name for destination in destinations()] == ["github", "jira"]
    file(BUG, "--zip", tmp_path)
    assert not github.calls and not jira.calls
    file(BUG)
    assert len(github.tickets) == len(jira.tickets) == 1


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([BUG], "Say where"),
        (["--jira", "QA"], "--confirmed"),
        (["--jira", "QA", "--confirmed", "--new-ticket"], "double"),
        ([BUG, "ffff", "--jira", "QA"], "no issue"),
        ([BUG, "--jira", 'QA" OR project = "HR'], "project's key"),
        ([BUG, "--jira", "QA", "--label", "two words"], "spaces"),
        ([BUG, "--jira", "QA", "--jira-field", "priority"], "ID=VALUE"),
        ([BUG, "--jira", "QA", "--jira-field", "priority={name: High}"], "not JSON"),
        ([BUG, "--github", "acme/.."], "OWNER/NAME"),
        ([BUG, "--github", "acme/quest/issues"], "OWNER/NAME"),
        ([BUG, "--jira", "QA", "--webhook", "slack"], "GLITCHWATCH_WEBHOOK_URL"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(github, jira, file, words, complaint):
    assert complaint in file(*words, code=2).err
    assert not github.calls and not jira.calls
