"""What only a GPU has: the launch, images and buffers."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from shaderdelta.compiler.verify import run_module
from testkit.programs import lacking, require_program
from tests.compiler.llvm.running import optimize, optimized_text, translate

SAMPLES = Path(__file__).parent / "samples"
GRAPHICS = (SAMPLES / "graphics.ll").read_text()
UNOPTIMISED = ("-O2", "-Xclang", "-disable-llvm-passes")


def compile_opencl(source, flags):
    clang = require_program("clang-19", package="clang-19")
    libraries = next(Path("/usr/lib").glob("*/amdgcn/bitcode"), None) or lacking("ROCm's bitcode", "rocm-device-libs")
    target = ["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx900", f"--rocm-device-lib-path={libraries}"]
    command = [clang, "-x", "cl", "-cl-std=CL1.2", *target, *flags, "-S", "-emit-llvm", "-", "-o", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    "flags",
    [
        (*UNOPTIMISED, "-mcode-object-version=4"),
        (*UNOPTIMISED, "-mcode-object-version=5"),
        ("-O0", "-g"),
        ("-O2", "-g", "-mcode-object-version=4"),
        ("-O2", "-mcode-object-version=5"),
        ("-O2", "-nogpulib"),
    ],
    ids=" ".join,
)
def test_a_kernel_from_clang_sees_its_launch_and_arguments(flags):
    source = (
        (SAMPLES / "launch.cl").read_text().replace("kernel", "kernel __attribute__((reqd_work_group_size(4, 2, 1)))")
    )
    module = translate(compile_opencl(source, flags))
    assert module.workgroup_size == (4, 2, 1)

    y, x = np.mgrid[:4, :12]
    mirrored = (y ^ 1) * 12 + (x ^ 3)
    expected = np.stack([mirrored, 302 + 10 * (y // 2), np.full_like(x, -3 + 5 * 7), y * 12 + x + 2], axis=-1)
    arguments = {0: np.int8(-3), 16: np.int8(5), 40: np.int32(7), 48: np.float32(2.5)}
    buffers = {8: np.zeros(expected.size, np.uint32), 64: np.arange(48, dtype=np.float32) ** 2}
    for form in (lambda: module, lambda: optimize(module)):
        results = run_module(form(), buffers, arguments, workgroups=(3, 2, 1))
        assert results.buffers[8].tolist() == expected.ravel().tolist()


@pytest.mark.parametrize("version", [4, 5])
def test_the_dispatch_packet_is_read_as_system_values(version):
    source = "kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(1) + get_num_groups(2); }"
    text = optimized_text(compile_opencl(source, (*UNOPTIMISED, f"-mcode-object-version={version}")))
    assert "system name=workgroup_size component=1" in text
    assert "system name=workgroup_count component=2" in text
    assert "load" not in text


def test_an_opencl_image_is_its_pointer():
    source = """
        const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        kernel void k(read_only image2d_t in, write_only image2d_t out, int2 at)
        { write_imagef(out, at, read_imagef(in, nearest, at)); }"""
    text = optimized_text(compile_opencl(source, UNOPTIMISED))
    assert "%0: constant = argument offset=0\n  %1: constant = argument offset=8" in text
    assert text.count("= sample %0, ") == text.count("image_store %1, ") == 1


def test_a_sample_takes_its_roles_from_its_name():
    text = optimized_text(GRAPHICS, "shadow")
    roles = "dim=2d roles=(image sampler coord coord layer compare lod offset offset)"
    assert f"%5: f32 = sample @resource, @resource.1, %0, %1, 3.0, 0.5, 2.0, %3, %4 {roles}" in text
    assert "%6: f32, %7: f32, %8: f32, %9: f32 = sample @resource, @resource.1, %5, 0.25, 0.75 dim=1d" in text
    assert "output %7\n  output %9 index=1" in text


def test_an_image_is_the_address_of_its_descriptor():
    text = optimized_text(GRAPHICS, "copy_texel")
    assert "%3: i32, %4: i32 = image_size %0, 0 dim=2d roles=(image lod)" in text
    assert "%5: constant = ptradd %0, 32:i64\n  %6: i32 = image_atomic %5, %1, %3, 7 dim=1d" in text
    assert "image_load %0, %1, %2, %6 dim=2d roles=(image coord coord lod)" in text
    assert "image_store %5, %2, %1, %7, %8, %9, %10 dim=2d" in text


def test_buffers_are_bound_in_the_order_of_their_first_use():
    data = np.arange(128, dtype=np.float32)
    results = run_module(translate(GRAPHICS, "scale"), {(0, 0): np.float32([0, 0.25]), (0, 1): data})
    assert results.buffers[0, 1][64:].tolist() == np.clip(data[:64] / 4, 0.25, 4).tolist()


LIBRARY = {
    "sin(x * 1e6f)": lambda x: np.sin((x * np.float32(1e6)).astype(float)),
    "pow(fabs(x), 2.5f)": lambda x: np.abs(x.astype(float)) ** 2.5,
    "atan2(x, -0.5f)": lambda x: np.arctan2(x.astype(float), -0.5),
    "hypot(x, 3.0f)": lambda x: np.hypot(x.astype(float), 3),
    "fmod(x, 0.75f)": lambda x: np.fmod(x.astype(float), 0.75),
    "cbrt(x)": lambda x: np.cbrt(x.astype(float)),
    "log1p(x * x)": lambda x: np.log1p((x * x).astype(float)),
    "isinf(1 / (x - x)) + clamp(x, -1.0f, 2.0f)": lambda x: 1 + np.clip(x, -1, 2),
}


def test_the_device_library_computes_its_functions():
    source = "".join(
        f"kernel void k{index}(global float *p) {{ float x = p[get_global_id(0)]; p[get_global_id(0)] = {call}; }}\n"
        for index, call in enumerate(LIBRARY)
    )
    text = compile_opencl(source, UNOPTIMISED)
    x = np.random.default_rng(0).uniform(-20, 20, 64).astype(np.float32)
    for index, (call, reference) in enumerate(LIBRARY.items()):
        found = run_module(translate(text, f"k{index}"), {0: x}).buffers[0]
        np.testing.assert_allclose(found, reference(x), rtol=1e-6, err_msg=call)
