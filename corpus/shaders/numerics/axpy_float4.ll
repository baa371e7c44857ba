; ModuleID = '<stdin>'
source_filename = "axpy_float4.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @axpy(ptr addrspace(1) noundef align 16 %0, ptr addrspace(1) noundef align 16 %1, float noundef %2, float noundef %3, i32 noundef %4) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !7 !kernel_arg_type_qual !8 !reqd_work_group_size !9 {
  %6 = call i32 @llvm.amdgcn.workgroup.id.x()
  %7 = mul i32 %6, 64
  %8 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %9 = add i32 %7, %8
  %10 = icmp uge i32 %9, %4
  br i1 %10, label %11, label %12

11:                                               ; preds = %5
  br label %45

12:                                               ; preds = %5
  %13 = call i32 @llvm.amdgcn.workgroup.id.x()
  %14 = mul i32 %13, 64
  %15 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %16 = add i32 %14, %15
  %17 = zext i32 %16 to i64
  %18 = getelementptr inbounds <4 x float>, ptr addrspace(1) %0, i64 %17
  %19 = load <4 x float>, ptr addrspace(1) %18, align 16
  %20 = fcmp une float %2, 1.000000e+00
  br i1 %20, label %21, label %25

21:                                               ; preds = %12
  %22 = insertelement <4 x float> poison, float %2, i64 0
  %23 = shufflevector <4 x float> %22, <4 x float> poison, <4 x i32> zeroinitializer
  %24 = fmul <4 x float> %19, %23
  br label %25

25:                                               ; preds = %21, %12
  %.0 = phi <4 x float> [ %24, %21 ], [ %19, %12 ]
  %26 = fcmp une float %3, 0.000000e+00
  br i1 %26, label %27, label %38

27:                                               ; preds = %25
  %28 = insertelement <4 x float> poison, float %3, i64 0
  %29 = shufflevector <4 x float> %28, <4 x float> poison, <4 x i32> zeroinitializer
  %30 = call i32 @llvm.amdgcn.workgroup.id.x()
  %31 = mul i32 %30, 64
  %32 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %33 = add i32 %31, %32
  %34 = zext i32 %33 to i64
  %35 = getelementptr inbounds <4 x float>, ptr addrspace(1) %1, i64 %34
  %36 = load <4 x float>, ptr addrspace(1) %35, align 16
  %37 = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %29, <4 x float> %36, <4 x float> %.0)
  br label %38

38:                                               ; preds = %27, %25
  %.1 = phi <4 x float> [ %37, %27 ], [ %.0, %25 ]
  %39 = call i32 @llvm.amdgcn.workgroup.id.x()
  %40 = mul i32 %39, 64
  %41 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %42 = add i32 %40, %41
  %43 = zext i32 %42 to i64
  %44 = getelementptr inbounds <4 x float>, ptr addrspace(1) %1, i64 %43
  store <4 x float> %.1, ptr addrspace(1) %44, align 16
  br label %45

45:                                               ; preds = %38, %11
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare <4 x float> @llvm.fmuladd.v4f32(<4 x float>, <4 x float>, <4 x float>) #1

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
!4 = !{i32 1, i32 1, i32 0, i32 0, i32 0}
!5 = !{!"none", !"none", !"none", !"none", !"none"}
!6 = !{!"float4*", !"float4*", !"float", !"float", !"uint"}
!7 = !{!"float __attribute__((ext_vector_type(4)))*", !"float __attribute__((ext_vector_type(4)))*", !"float", !"float", !"uint"}
!8 = !{!"const", !"", !"", !"", !""}
!9 = !{i32 64, i32 1, i32 1}
