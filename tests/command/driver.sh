#!/bin/sh
# A driver that prints as Mesa does. A shader sets `arm`, and an arm of up to LIMIT becomes a select.
LIMIT=2
. "$1"

nir() { printf 'shader: MESA_SHADER_%s\ndecl_function main ()\n\nimpl main {\n%b\n}\n\n' "$1" "$2"; }

program() { # Its stage as NIR, the listing and the statistics spell it, then its scheduler mode, cycles and code.
    if [ "$INTEL_DEBUG" ]; then
        echo "Native code for unnamed $2 shader GLSL1 (sha1 $(echo "$6" | sha1sum | cut -c-40))"
        echo "SIMD8 shader: 0 loops. $5 cycles."
        printf '   START B0 (%s cycles)\n%b\n   END B0\n\n' "$5" "$6"
    fi >&2
    echo "$file - $3 SIMD8 shader: $(printf '%b\n' "$6" | wc -l) inst, $5 cycles, scheduled with mode $4"
}

file=$1 folds=$((arm <= LIMIT))
if [ "$NIR_DEBUG" = print ]; then
    for stage in VERTEX FRAGMENT; do echo nir_lower_io; nir $stage '    if %1 {\n    }'; done
    echo nir_opt_peephole_select
    [ $folds = 0 ] || nir FRAGMENT '    32 %2 = bcsel %1, %0, %0'
    echo nir_sweep; nir VERTEX '    if %1 {\n    }'
fi
program VERTEX vertex VS top-down 10 'mov(8) g1 g2\nmov(8) g3 g4'
if [ $folds = 1 ]; then
    program FRAGMENT fragment FS lifo 30 'sel(8) g1 g2 g3'
else
    program FRAGMENT fragment FS top-down 50 'if(8)\nmov(8) g1 g2\nendif(8)'
fi
