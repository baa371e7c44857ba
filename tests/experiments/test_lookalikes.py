from shaderdelta.corpus import Rejection, Shader, bundled_corpus, find_shaders
from shaderdelta.corpus.lookalikes import group_lookalikes


def test_permutations_are_grouped_and_different_shaders_are_not():
    groups = group_lookalikes(find_shaders(["."], bundled_corpus()))
    tone_maps = {groups[f"postprocess/tonemap_{curve}.frag"] for curve in ("filmic", "knee", "reinhard", "toe")}
    sums = {group for name, group in groups.items() if "/masked_sum_" in name}

    assert len(tone_maps) == len(sums) == 1
    assert all("/tonemap_" in name for name, group in groups.items() if group in tone_maps)
    assert len(set(groups.values())) >= 60


def test_empty_damaged_and_unreadable_shaders_get_a_group():
    shaders = [
        Shader("cut.spv", "", "spirv", b"\x03\x02\x23\x07" + b"\xff" * 23),
        Shader("words.ir", "", "ir", b"if loop phi select bitcast entry main"),
        *(Shader.rejected(name, "", Rejection("failed", "empty")) for name in ("first.frag", "second.vert")),
    ]
    assert group_lookalikes(shaders) == {shader.name: shader.name for shader in shaders}
