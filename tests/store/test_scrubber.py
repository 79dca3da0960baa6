"""Every credential here is made up."""

import pytest

from glitchwatch.store.scrubber import known_credentials, scrub, scrub_json

# Each * stands for the credential.
SAID = [
    "LogInit: Command Line: -AUTH_LOGIN=unused -AUTH_PASSWORD=* -AUTH_TYPE=exchangecode",
    "quest --password * --windowed",
    "quest +rcon_password * +map docks",
    'quest -Token="*" -log',
    "Authorization: *",
    "sent Bearer * to the lobby",
    "GET /join?room=4&access_token=*&lang=en",
    '{"level": "docks", "sessionToken": "*", "hp": 3}',
    '"{\\"apiKey\\":\\"*\\"}"',
    "{'client_secret': '*'}",
    "<Password>*</Password>",
    "db.password = *",
    "Password: *",
    "STEAM_WEB_API_KEY=*",
    "Cookie: *",
    "curl -u ann:* lobby",
    "https://hooks.slack.com/services/*",
]
ORDINARY = [
    "Render pass: shadows took 2.1 ms",
    "pass=shadow key=W token=3 secret=true",
    "Found a secret area! Secrets: 3/5",
    "Secret: Found",
    "Picked up the red key. Press any key to continue",
    "The Standard Bearer of the north has fallen",
    "SyntaxError: Unexpected token '<' at line 3",
    "Invalid password for user ann",
    "Authentication failed: the token has expired",
    "author=Ann keyframe=12 passengers=40 compass=north",
    "Loading /Game/Maps/Home/Home.umap and levels/home/docks and data/users/list.txt",
    "https://example.com/home/news",
    "Assertion failed: Key != nullptr [File:D:\\build\\Engine\\Map.h] [Line: 671]",
    "Auth::Login() at 0x00007ff6a1b2c3d4 in PasswordDialog.cpp:41",
    "build 3fa9c1d290be1c073fa9c1d290be1c07, /srv/anne/save",
]


@pytest.fixture(autouse=True)
def _home(monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, "/srv/ann")


@pytest.mark.parametrize("line", SAID)
@pytest.mark.parametrize("value", ["x", "hunter2", "Zk9-a_b7Qw3Er5Ty8Ui0Op"])
def test_a_credential_goes_and_its_line_stays(line, value):
    scrubbed = scrub(line.replace("*", value))
    assert scrubbed == line.replace("*", "[hidden]") == scrub(scrubbed)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("password: three short words\nnext", "password: [hidden]\nnext"),
        ('-password="two words" -log', '-password="[hidden]" -log'),
        ("Authorization: Basic YW5uOng=\nnext", "Authorization: [hidden]\nnext"),
        ("postgres://ann:hunter2@db/quest", "postgres://[hidden]@db/quest"),
        ("\x1b[1mpassword\x1b[0m=hunter2", "password=[hidden]"),
        ("got " + "ghp_" + "a1" * 18, "got [hidden]"),
        ("got eyJ" + "a" * 12 + "." + "b" * 12 + ".c", "got [hidden]"),
        ("at /home/bo/quest/a.cpp:3", "at ~/quest/a.cpp:3"),
        ("open /Users/bo.", "open ~."),
        ("/srv/ann/save", "~/save"),
        (r"C:\Users\Bo Lee\AppData\q.log", r"~\AppData\q.log"),
        (r'"d:\\users\\José\\q.log"', r'"~\\q.log"'),
        ("C:/Users/bo/q.log is missing", "~/q.log is missing"),
        ("../../../Users/bo/AppData/q.ini", "~/AppData/q.ini"),
        (r"Z:\home\bo\quest", r"~\quest"),
        ("/mnt/c/Users/bo/quest", "~/quest"),
        (r"\\rig-1\c$\Users\bo\quest", r"\\rig-1\c~\quest"),
        ("file:///C:/Users/Bo%20Lee/q.log", "~/q.log"),
        ("-I/home/bo/include", "-I~/include"),
    ],
)
def test_other_shapes_and_home_folders(text, kept):
    assert scrub(text) == kept


@pytest.mark.parametrize("line", ORDINARY)
def test_a_games_ordinary_text_stays(line):
    assert scrub(line) == line


def test_a_key_or_a_flag_shows_what_a_value_is():
    plain = {"key": "W", "secret": 3, "token": True, "pass": "shadow", "at": [1.5, None]}
    told = {
        "net": {"password": 1234, "tokens": 2},
        "argv": ["--api-key", "abc", "--fast", "/home/b"],
    }
    assert scrub_json(plain | told) == plain | {
        "net": {"password": "[hidden]", "tokens": 2},
        "argv": ["--api-key", "[hidden]", "--fast", "~"],
    }


def test_a_value_from_the_environment_or_the_command_line_needs_no_name(monkeypatch):
    monkeypatch.setenv("LOBBY_TOKEN", "made-up-1")
    monkeypatch.setenv("PWD", "C:/quest/docks")
    command = ["quest", "-AUTH_PASSWORD=made up 2", "--token", "made-up-3", "--map", "docks-2"]
    monkeypatch.setattr("sys.argv", ["glitchwatch", "soak", "--", *command])
    said = "made-up-1, made up 2, made-up-3 in docks-2 of C:/quest/docks"
    assert scrub(said) == "[hidden], [hidden], [hidden] in docks-2 of C:/quest/docks"
    assert "made-up-3" in known_credentials(command) and "made-up-3" not in known_credentials([])
