"""Builds small SPIR-V binaries for the tests, and runs them."""

import subprocess
from functools import cache

from shaderdelta.compiler.frontends.spirv import read_spirv
from shaderdelta.compiler.ir import validate
from shaderdelta.compiler.verify import run_module
from testkit.programs import require_program


def _pipe(command, data):
    done = subprocess.run([*command, "-", "-o", "-"], input=data, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@cache
def glsl(stage, source, *options):
    program = require_program("glslc", package="glslc")
    return _pipe([program, f"-fshader-stage={stage}", *options], f"#version 460\n{source}".encode())


def optimized(binary):
    return _pipe([require_program("spirv-opt", package="spirv-tools"), "-O"], binary)


def assemble(text):
    return _pipe([require_program("spirv-as", package="spirv-tools")], text.encode())


def compute_assembly(body, declarations="", decorations="", functions=""):
    """A compute shader of four lanes. Its body has the lane's index in %lane, and stores its result to %out."""
    return assemble(f"""
        OpCapability Shader
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %index
        OpExecutionMode %main LocalSize 4 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %words ArrayStride 4
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer Binding 0
        {decorations}
        %void = OpTypeVoid
        %procedure = OpTypeFunction %void
        %bool = OpTypeBool
        %int = OpTypeInt 32 1
        %float = OpTypeFloat 32
        {" ".join(f"%i{number} = OpConstant %int {number}" for number in range(10))}
        %words = OpTypeRuntimeArray %int
        %block = OpTypeStruct %words
        %to_block = OpTypePointer StorageBuffer %block
        %to_word = OpTypePointer StorageBuffer %int
        %to_input = OpTypePointer Input %int
        %buffer = OpVariable %to_block StorageBuffer
        %index = OpVariable %to_input Input
        {declarations}
        %main = OpFunction %void None %procedure
        %start = OpLabel
        %lane = OpLoad %int %index
        %out = OpAccessChain %to_word %buffer %i0 %lane
        {body}
        OpReturn
        OpFunctionEnd
        {functions}
    """)


def translate(binary):
    (entry,) = read_spirv(binary)
    module = entry.translate()
    validate(module)
    return module


def run(binary, *buffers, **options):
    """Binds the arrays in set 0, and returns the first as the shader left it."""
    bound = {(0, binding): array for binding, array in enumerate(buffers)}
    return run_module(translate(binary), bound, **options).buffers[0, 0]


def instrs_of(module, op):
    return [instr for function in module.functions for instr in function.body.instrs() if instr.op is op]
