import re

from tests.support import streamnb


def test_demo(tmp_path):
    folder, temporary = tmp_path / "folder", tmp_path / "temporary"
    folder.mkdir(), temporary.mkdir()
    env = {"TMPDIR": str(temporary), "COLUMNS": "200", "PYTHONIOENCODING": "ascii"}
    done = streamnb("demo", cwd=folder, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    assert [*folder.iterdir(), *temporary.iterdir()] == []
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "\x1b" not in done.stdout

    _, learning, predicting, restart, drift, late, _ = done.stdout.split("\n\n")
    climb, recovery, labelled = (
        [int(figure) for figure in re.findall(r"(\d+)%", part)] for part in (learning, drift, late)
    )
    assert climb[0] < 70 and climb[-1] > 90
    assert re.search(r'abroad" +fraud', predicting) and "'card' +" in predicting
    assert "500 of the next 500" in restart
    refined, plain = recovery[::2], recovery[1::2]
    assert "refine = false" in drift
    assert refined[0] < 90 < refined[-1] and plain[-1] < 85
    assert labelled[0] < 5 and labelled[1] > 85  # a few tickets are misrouted
