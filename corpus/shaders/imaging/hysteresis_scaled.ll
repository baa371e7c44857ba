; ModuleID = '<stdin>'
source_filename = "hysteresis_scaled.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @hysteresis(ptr addrspace(1) noundef align 8 %0, ptr addrspace(1) noundef align 4 %1, float noundef %2, float noundef %3) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !7 !kernel_arg_type_qual !8 !reqd_work_group_size !9 {
  %5 = call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = mul i32 %5, 64
  %7 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = zext i32 %8 to i64
  %10 = getelementptr inbounds <2 x float>, ptr addrspace(1) %0, i64 %9
  %11 = load <2 x float>, ptr addrspace(1) %10, align 8
  %12 = call i32 @llvm.amdgcn.workgroup.id.x()
  %13 = mul i32 %12, 64
  %14 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %15 = add i32 %13, %14
  %16 = zext i32 %15 to i64
  %17 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %16
  %18 = extractelement <2 x float> %11, i64 0
  %19 = extractelement <2 x float> %11, i64 0
  %20 = extractelement <2 x float> %11, i64 1
  %21 = extractelement <2 x float> %11, i64 1
  %22 = fmul float %20, %21
  %23 = call float @llvm.fmuladd.f32(float %18, float %19, float %22)
  %24 = fcmp ogt float %23, %2
  br i1 %24, label %25, label %30

25:                                               ; preds = %4
  %26 = fsub float %23, %2
  %27 = fsub float %3, %2
  %28 = fmul float %26, %27
  %29 = fmul float %28, 5.000000e-01
  store float %29, ptr addrspace(1) %17, align 4
  br label %30

30:                                               ; preds = %25, %4
  %31 = fcmp ogt float %23, %3
  br i1 %31, label %32, label %34

32:                                               ; preds = %30
  %33 = fsub float %23, %3
  store float %33, ptr addrspace(1) %17, align 4
  br label %34

34:                                               ; preds = %32, %30
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workitem.id.x() #1

attributes #0 = { convergent norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx900" "target-features"="+16-bit-insts,+ci-insts,+dpp,+gfx8-insts,+gfx9-insts,+s-memrealtime,+s-memtime-inst,+wavefrontsize64" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 1, i32 2}
!4 = !{i32 1, i32 1, i32 0, i32 0}
!5 = !{!"none", !"none", !"none", !"none"}
!6 = !{!"float2*", !"float*", !"float", !"float"}
!7 = !{!"float __attribute__((ext_vector_type(2)))*", !"float*", !"float", !"float"}
!8 = !{!"const", !"", !"", !""}
!9 = !{i32 64, i32 1, i32 1}
