; ModuleID = '<stdin>'
source_filename = "inverse_root_checked.cl"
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

14:                                               ; preds = %30
  %.0.lcssa = phi i32 [ %.1, %30 ]
  br label %33

15:                                               ; preds = %1, %30
  %.024 = phi i32 [ %13, %1 ], [ %.1, %30 ]
  %.02023 = phi i32 [ 0, %1 ], [ %31, %30 ]
  %16 = bitcast i32 %.024 to float
  %17 = fmul float 5.000000e-01, %10
  %18 = fmul float %17, %16
  %19 = fneg float %18
  %20 = call float @llvm.fmuladd.f32(float %19, float %16, float 1.500000e+00)
  %21 = fmul float %16, %20
  %22 = bitcast float %21 to i32
  %23 = lshr i32 %22, 8
  %24 = lshr i32 %.024, 8
  %25 = icmp eq i32 %23, %24
  br i1 %25, label %26, label %27

26:                                               ; preds = %15
  br label %28

27:                                               ; preds = %15
  br label %28

28:                                               ; preds = %27, %26
  %.021 = phi i32 [ 2, %26 ], [ 0, %27 ]
  %.1 = phi i32 [ %.024, %26 ], [ %22, %27 ]
  switch i32 %.021, label %.loopexit [
    i32 0, label %29
  ]

29:                                               ; preds = %28
  br label %30

30:                                               ; preds = %29
  %31 = add nsw i32 %.02023, 1
  %32 = icmp slt i32 %31, 3
  br i1 %32, label %15, label %14, !llvm.loop !9

.loopexit:                                        ; preds = %28
  %.1.lcssa = phi i32 [ %.1, %28 ]
  br label %33

33:                                               ; preds = %.loopexit, %14
  %.2 = phi i32 [ %.0.lcssa, %14 ], [ %.1.lcssa, %.loopexit ]
  br label %34

34:                                               ; preds = %33
  %35 = bitcast i32 %.2 to float
  %36 = call i32 @llvm.amdgcn.workgroup.id.x()
  %37 = mul i32 %36, 64
  %38 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %39 = add i32 %37, %38
  %40 = zext i32 %39 to i64
  %41 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %40
  store float %35, ptr addrspace(1) %41, align 4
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
