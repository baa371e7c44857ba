; ModuleID = '<stdin>'
source_filename = "block_match.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @block_match(ptr addrspace(1) noundef align 1 %0, ptr addrspace(1) noundef align 1 %1, ptr addrspace(1) noundef align 4 %2, i8 noundef %3) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  br label %6

5:                                                ; preds = %49
  br label %52

6:                                                ; preds = %4, %49
  %.01922 = phi i32 [ 0, %4 ], [ %50, %49 ]
  %7 = zext i8 %3 to i32
  %8 = mul nsw i32 %7, 4
  br label %10

9:                                                ; preds = %42
  br label %45

10:                                               ; preds = %6, %42
  %.021 = phi i32 [ 0, %6 ], [ %43, %42 ]
  %.01720 = phi i32 [ 0, %6 ], [ %41, %42 ]
  %11 = icmp eq i32 %.021, 8
  br i1 %11, label %12, label %19

12:                                               ; preds = %10
  %13 = call i32 @llvm.amdgcn.workgroup.id.x()
  %14 = mul i32 %13, 64
  %15 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %16 = add i32 %14, %15
  %17 = zext i32 %16 to i64
  %18 = getelementptr inbounds i32, ptr addrspace(1) %2, i64 %17
  store i32 %.01922, ptr addrspace(1) %18, align 4
  br label %45

19:                                               ; preds = %10
  %20 = call i32 @llvm.amdgcn.workgroup.id.x()
  %21 = mul i32 %20, 64
  %22 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %23 = add i32 %21, %22
  %24 = add i32 %23, %.021
  %25 = zext i32 %24 to i64
  %26 = getelementptr inbounds i8, ptr addrspace(1) %0, i64 %25
  %27 = load i8, ptr addrspace(1) %26, align 1
  %28 = zext i8 %27 to i32
  %29 = call i32 @llvm.amdgcn.workgroup.id.x()
  %30 = mul i32 %29, 64
  %31 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %32 = add i32 %30, %31
  %33 = add i32 %32, %.021
  %34 = add i32 %33, %.01922
  %35 = zext i32 %34 to i64
  %36 = getelementptr inbounds i8, ptr addrspace(1) %1, i64 %35
  %37 = load i8, ptr addrspace(1) %36, align 1
  %38 = zext i8 %37 to i32
  %39 = sub nsw i32 %28, %38
  %40 = call i32 @llvm.abs.i32(i32 %39, i1 true)
  %41 = add nsw i32 %.01720, %40
  br label %42

42:                                               ; preds = %19
  %43 = add nsw i32 %.021, 1
  %44 = icmp sle i32 %41, %8
  br i1 %44, label %10, label %9, !llvm.loop !9

45:                                               ; preds = %12, %9
  %.018 = phi i32 [ 1, %12 ], [ 5, %9 ]
  switch i32 %.018, label %47 [
    i32 5, label %46
  ]

46:                                               ; preds = %45
  br label %47

47:                                               ; preds = %46, %45
  %.1 = phi i32 [ %.018, %45 ], [ 0, %46 ]
  switch i32 %.1, label %.loopexit [
    i32 0, label %48
  ]

48:                                               ; preds = %47
  br label %49

49:                                               ; preds = %48
  %50 = add nsw i32 %.01922, 1
  %51 = icmp slt i32 %50, 8
  br i1 %51, label %6, label %5, !llvm.loop !11

.loopexit:                                        ; preds = %47
  %.1.lcssa = phi i32 [ %.1, %47 ]
  br label %52

52:                                               ; preds = %.loopexit, %5
  %.2 = phi i32 [ 2, %5 ], [ %.1.lcssa, %.loopexit ]
  switch i32 %.2, label %61 [
    i32 2, label %53
    i32 1, label %60
  ]

53:                                               ; preds = %52
  %54 = call i32 @llvm.amdgcn.workgroup.id.x()
  %55 = mul i32 %54, 64
  %56 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %57 = add i32 %55, %56
  %58 = zext i32 %57 to i64
  %59 = getelementptr inbounds i32, ptr addrspace(1) %2, i64 %58
  store i32 -1, ptr addrspace(1) %59, align 4
  br label %60

60:                                               ; preds = %53, %52
  ret void

61:                                               ; preds = %52
  unreachable
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.abs.i32(i32, i1 immarg) #1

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
!4 = !{i32 1, i32 1, i32 1, i32 0}
!5 = !{!"none", !"none", !"none", !"none"}
!6 = !{!"uchar*", !"uchar*", !"int*", !"uchar"}
!7 = !{!"const", !"const", !"", !""}
!8 = !{i32 64, i32 1, i32 1}
!9 = distinct !{!9, !10}
!10 = !{!"llvm.loop.unroll.disable"}
!11 = distinct !{!11, !10}
