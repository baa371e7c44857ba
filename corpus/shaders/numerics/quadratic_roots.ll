; ModuleID = '<stdin>'
source_filename = "quadratic_roots.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @quadratic_roots(ptr addrspace(1) noundef align 16 %0, ptr addrspace(1) noundef align 4 %1) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !7 !kernel_arg_type_qual !8 !reqd_work_group_size !9 {
  %3 = call i32 @llvm.amdgcn.workgroup.id.x()
  %4 = mul i32 %3, 64
  %5 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %6 = add i32 %4, %5
  %7 = zext i32 %6 to i64
  %8 = getelementptr inbounds <4 x float>, ptr addrspace(1) %0, i64 %7
  %9 = load <4 x float>, ptr addrspace(1) %8, align 16
  %10 = call i32 @llvm.amdgcn.workgroup.id.x()
  %11 = mul i32 %10, 64
  %12 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %13 = add i32 %11, %12
  %14 = zext i32 %13 to i64
  %15 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %14
  %16 = extractelement <4 x float> %9, i64 1
  %17 = extractelement <4 x float> %9, i64 1
  %18 = extractelement <4 x float> %9, i64 0
  %19 = fmul float 4.000000e+00, %18
  %20 = extractelement <4 x float> %9, i64 2
  %21 = fmul float %19, %20
  %22 = fneg float %21
  %23 = call float @llvm.fmuladd.f32(float %16, float %17, float %22)
  %24 = call float @llvm.fabs.f32(float %23)
  %25 = call float @llvm.amdgcn.sqrt.f32(float %24)
  %26 = extractelement <4 x float> %9, i64 0
  %27 = fmul float 2.000000e+00, %26
  %28 = call float @llvm.amdgcn.rcp.f32(float %27)
  %29 = extractelement <4 x float> %9, i64 1
  %30 = call float @llvm.amdgcn.rcp.f32(float %29)
  %31 = extractelement <4 x float> %9, i64 0
  %32 = call float @llvm.fabs.f32(float %31)
  %33 = fcmp olt float %32, 0x3FA99999A0000000
  %34 = zext i1 %33 to i8
  %35 = fcmp oge float %23, 0.000000e+00
  br i1 %35, label %36, label %40

36:                                               ; preds = %2
  %37 = extractelement <4 x float> %9, i64 1
  %38 = fsub float %25, %37
  %39 = fmul float %38, %28
  store float %39, ptr addrspace(1) %15, align 4
  br label %40

40:                                               ; preds = %36, %2
  %41 = trunc i8 %34 to i1
  br i1 %41, label %42, label %46

42:                                               ; preds = %40
  %43 = extractelement <4 x float> %9, i64 2
  %44 = fneg float %43
  %45 = fmul float %44, %30
  store float %45, ptr addrspace(1) %15, align 4
  br label %46

46:                                               ; preds = %42, %40
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fabs.f32(float) #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.amdgcn.sqrt.f32(float) #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.amdgcn.rcp.f32(float) #1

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
!4 = !{i32 1, i32 1}
!5 = !{!"none", !"none"}
!6 = !{!"float4*", !"float*"}
!7 = !{!"float __attribute__((ext_vector_type(4)))*", !"float*"}
!8 = !{!"const", !""}
!9 = !{i32 64, i32 1, i32 1}
