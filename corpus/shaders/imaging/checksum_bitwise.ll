; ModuleID = '<stdin>'
source_filename = "checksum_bitwise.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @checksum(ptr addrspace(1) noundef align 1 %0, ptr addrspace(1) noundef align 4 %1) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  br label %4

3:                                                ; preds = %30
  %.012.lcssa = phi i32 [ %.1.lcssa, %30 ]
  br label %33

4:                                                ; preds = %2, %30
  %.01116 = phi i32 [ 0, %2 ], [ %31, %30 ]
  %.01215 = phi i32 [ -1, %2 ], [ %.1.lcssa, %30 ]
  %5 = call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = mul i32 %5, 64
  %7 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = mul i32 %8, 4
  %10 = add i32 %9, %.01116
  %11 = zext i32 %10 to i64
  %12 = getelementptr inbounds i8, ptr addrspace(1) %0, i64 %11
  %13 = load i8, ptr addrspace(1) %12, align 1
  %14 = zext i8 %13 to i32
  %15 = xor i32 %.01215, %14
  br label %17

16:                                               ; preds = %26
  %.1.lcssa = phi i32 [ %.2, %26 ]
  br label %29

17:                                               ; preds = %4, %26
  %.014 = phi i32 [ 0, %4 ], [ %27, %26 ]
  %.113 = phi i32 [ %15, %4 ], [ %.2, %26 ]
  %18 = and i32 %.113, 1
  %19 = icmp ne i32 %18, 0
  br i1 %19, label %20, label %23

20:                                               ; preds = %17
  %21 = lshr i32 %.113, 1
  %22 = xor i32 %21, -306674912
  br label %25

23:                                               ; preds = %17
  %24 = lshr i32 %.113, 1
  br label %25

25:                                               ; preds = %23, %20
  %.2 = phi i32 [ %22, %20 ], [ %24, %23 ]
  br label %26

26:                                               ; preds = %25
  %27 = add nsw i32 %.014, 1
  %28 = icmp slt i32 %27, 8
  br i1 %28, label %17, label %16, !llvm.loop !9

29:                                               ; preds = %16
  br label %30

30:                                               ; preds = %29
  %31 = add nsw i32 %.01116, 1
  %32 = icmp slt i32 %31, 4
  br i1 %32, label %4, label %3, !llvm.loop !11

33:                                               ; preds = %3
  %34 = xor i32 %.012.lcssa, -1
  %35 = call i32 @llvm.amdgcn.workgroup.id.x()
  %36 = mul i32 %35, 64
  %37 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %38 = add i32 %36, %37
  %39 = zext i32 %38 to i64
  %40 = getelementptr inbounds i32, ptr addrspace(1) %1, i64 %39
  store i32 %34, ptr addrspace(1) %40, align 4
  ret void
}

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
!6 = !{!"uchar*", !"uint*"}
!7 = !{!"const", !""}
!8 = !{i32 64, i32 1, i32 1}
!9 = distinct !{!9, !10}
!10 = !{!"llvm.loop.unroll.disable"}
!11 = distinct !{!11, !10}
