import json

import numpy as np
import pytest
from PIL import Image

from footwatch_cli.commands.photo import photo
from tests.wound.files import saved


def test_bad_files_get_a_reason_and_the_photos_behind_them_go_on(run, scene, tmp_path):
    good = saved(scene.picture)
    files = {"cut.jpg": good[:5000], "dark.jpg": saved(scene.picture // 60), "good.jpg": good}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    paths = [tmp_path / name for name in ("absent.jpg", *files)]
    out = tmp_path / "out"
    result = run(photo, *paths, "--json", "--masks", out, "--overlays", out)
    *unknown, found = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert [(line["wounds"], len(line["problems"])) for line in unknown] == [(None, 1)] * 3
    mask = np.asarray(Image.open(out / "good.png"))
    assert mask.shape == scene.wound.shape and set(np.unique(mask)) == {0, 255}
    assert found["wounds"][0]["area_px"] == np.count_nonzero(mask)
    assert (out / "good.outline.jpg").exists() and (out / "good.1.wound-type.jpg").exists()


def test_plain_output_never_calls_a_poor_photo_free_of_wounds(run, scene, tmp_path):
    (tmp_path / "good.jpg").write_bytes(saved(scene.picture))
    (tmp_path / "dark.jpg").write_bytes(saved(scene.picture // 60))
    text = run(photo, tmp_path / "good.jpg", tmp_path / "dark.jpg").stdout
    assert "good.jpg: 1 wound" in text and "cm²" in text
    assert "dark.jpg: cannot be judged" in text and "no wound" not in text


def test_a_mask_overwrites_neither_a_photo_nor_another_mask(run, tmp_path):
    (tmp_path / "a.png").write_bytes(b"the original")
    assert run(photo, tmp_path / "a.png", "--masks", tmp_path).exit_code == 2
    assert run(photo, "x/a.jpg", "y/a.jpg", "--masks", tmp_path).exit_code == 2
    assert (tmp_path / "a.png").read_bytes() == b"the original"


@pytest.mark.datasets
def test_fuseg_validation_dice_is_at_least_90(run, datasets, tmp_path):
    root = datasets / "photos/fuseg/validation"
    photos = sorted((root / "images").iterdir())
    assert len(photos) == 200
    assert run(photo, *photos, "--json", "--masks", tmp_path).exit_code == 0
    found, truth = (
        np.array([Image.open(folder / f"{path.stem}.png").convert("L") for path in photos]) > 127
        for folder in (tmp_path, root / "labels")
    )
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) >= 0.90
