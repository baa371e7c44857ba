; ModuleID = '<stdin>'
source_filename = "inverse_root_2.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @inverse_root(ptr addrspace(1) noundef align 4 %0) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  %2 = call i32 @llvm.amdgcn.workgroup.id.x()
  %3 = mul i32 %2, 64
  %4 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %5 = add i32 %3, %4
  %6 = zext i32 %5 to i64
  %7 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %6
  %8 = load float, ptr addrspace(1) %7, align 4
  %9 = call float @llvm.fabs.f32(float %8)
  %10 = fadd float %9, 0x3F847AE140000000
  %11 = bitcast float %10 to i32
  %12 = lshr i32 %11, 1
  %13 = sub i32 1597464576, %12
  br label %15

14:                                               ; preds = %23
  %.0.lcssa = phi i32 [ %22, %23 ]
  br label %26

15:                                               ; preds = %1, %23
  %.019 = phi i32 [ %13, %1 ], [ %22, %23 ]
  %.01718 = phi i32 [ 0, %1 ], [ %24, %23 ]
  %16 = bitcast i32 %.019 to float
  %17 = fmul float 5.000000e-01, %10
  %18 = fmul float %17, %16
  %19 = fneg float %18
  %20 = call float @llvm.fmuladd.f32(float %19, float %16, float 1.500000e+00)
  %21 = fmul float %16, %20
  %22 = bitcast float %21 to i32
  br label %23

23:                                               ; preds = %15
  %24 = add nsw i32 %.01718, 1
  %25 = icmp slt i32 %24, 2
  br i1 %25, label %15, label %14, !llvm.loop !9

26:                                               ; preds = %14
  %27 = bitcast i32 %.0.lcssa to float
  %28 = call i32 @llvm.amdgcn.workgroup.id.x()
  %29 = mul i32 %28, 64
  %30 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %31 = add i32 %29, %30
  %32 = zext i32 %31 to i64
  %33 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %32
  store float %27, ptr addrspace(1) %33, align 4
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fabs.f32(float) #1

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
!4 = !{i32 1}
!5 = !{!"none"}
!6 = !{!"float*"}
!7 = !{!""}
!8 = !{i32 64, i32 1, i32 1}
!9 = distinct !{!9, !10}
!10 = !{!"llvm.loop.unroll.disable"}
