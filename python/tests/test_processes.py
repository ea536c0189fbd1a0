"""Other processes, other threads, and signals."""

import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import COMMAND, prose, sample

import gramlet

TEXTS = prose(4, 20_000)


def work(model, classifier):
    again = gramlet.Classifier().fit(*sample("train.tsv"))
    return model.score_batch(TEXTS).sum(), classifier.predict_proba(TEXTS).std(), again.predict_proba(TEXTS[:9]).std()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_after_threads_have_run(models, method):
    pair = gramlet.Model(models / "lm.gram"), gramlet.Classifier.load(models / "languages.gram")
    expected = work(*pair)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.starmap_async(work, [pair] * 2).get(120) == [expected] * 2


def test_threads_share_a_model(models):
    model = gramlet.Model(models / "lm.gram")
    calls = [model.score_batch, lambda texts: [model.score(text) for text in texts]] * 3
    with ThreadPoolExecutor(4) as pool:
        assert len({tuple(scores) for scores in pool.map(lambda call: call(TEXTS), calls)}) == 1


ENDLESS = {
    "fit": "gramlet.Classifier('slow.toml').fit([f'text {n}' for n in range(999)], [n % 2 for n in range(999)])",
    "build": "gramlet.build(itertools.repeat('red fox'), 'm.gram')",
    "score": "gramlet.build(['a']).score_batch(itertools.repeat('red fox ' * 999))",
}


@pytest.mark.parametrize("call", ENDLESS.values(), ids=ENDLESS)
def test_ctrl_c_ends_the_work_and_its_threads(call, tmp_path):
    member = "{ network = 'lstm', training = { patience = 60000, most-epochs = 60000 } }"
    (tmp_path / "slow.toml").write_text(f"[[member]]\nneural = {member}")
    script = f"""
import gramlet, itertools, os, signal, time
gramlet.Classifier
signal.signal(signal.SIGINT, signal.default_int_handler)
threads = len(os.listdir("/proc/self/task"))
try:
    print("ready", flush=True)
    {call}
except KeyboardInterrupt:
    while len(os.listdir("/proc/self/task")) > threads:
        time.sleep(0.01)
    print("interrupted")
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            child.kill()
    assert not (tmp_path / "m.gram").exists()


def test_the_command_line_s_exit_status():
    statuses = [
        subprocess.run([COMMAND, *line], capture_output=True, check=False).returncode
        for line in (["-V"], ["info", "absent"], ["x"])
    ]
    assert statuses == [0, 1, 2]
