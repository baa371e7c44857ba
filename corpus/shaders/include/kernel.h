// What the OpenCL kernels need of a runtime, without the device libraries. They run in workgroups of 64.
#define KERNEL kernel __attribute__((reqd_work_group_size(64, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
#define PRAGMA(text) _Pragma(#text)
#define UNROLL(count) PRAGMA(unroll count)

INLINE uint lane(void) { return __builtin_amdgcn_workitem_id_x(); }
INLINE uint group(void) { return __builtin_amdgcn_workgroup_id_x(); }
INLINE uint item(void) { return group() * 64 + lane(); }

INLINE void workgroup_barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// A float kept in an untyped 32-bit slot, as translators from register-based bytecode keep them.
typedef uint word;
INLINE float load_float(word bits) { float value; __builtin_memcpy(&value, &bits, 4); return value; }
INLINE word store_float(float value) { union { word bits; float value; } slot; slot.value = value; return slot.bits; }
