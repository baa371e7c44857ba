; ModuleID = '<stdin>'
source_filename = "evaluate.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @evaluate(ptr addrspace(1) noundef align 1 %0, ptr addrspace(1) noundef align 4 %1, ptr addrspace(1) noundef align 4 %2) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !7 !kernel_arg_type_qual !8 !reqd_work_group_size !9 {
  %4 = call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = mul i32 %4, 64
  %6 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = zext i32 %7 to i64
  %9 = getelementptr inbounds i32, ptr addrspace(1) %2, i64 %8
  %10 = load i32, ptr addrspace(1) %9, align 4
  br label %12

11:                                               ; preds = %39
  %.0.lcssa = phi i32 [ %.1, %39 ]
  br label %42

12:                                               ; preds = %3, %39
  %.026 = phi i32 [ %10, %3 ], [ %.1, %39 ]
  %.02425 = phi i32 [ 0, %3 ], [ %40, %39 ]
  %13 = call i32 @llvm.amdgcn.workgroup.id.x()
  %14 = mul i32 %13, 64
  %15 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %16 = add i32 %14, %15
  %17 = add i32 %16, %.02425
  %18 = zext i32 %17 to i64
  %19 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %18
  %20 = load float, ptr addrspace(1) %19, align 4
  %21 = zext i32 %.02425 to i64
  %22 = getelementptr inbounds i8, ptr addrspace(1) %0, i64 %21
  %23 = load i8, ptr addrspace(1) %22, align 1
  %24 = zext i8 %23 to i32
  %25 = and i32 %24, 3
  switch i32 %25, label %38 [
    i32 0, label %26
    i32 1, label %30
    i32 2, label %34
  ]

26:                                               ; preds = %12
  %27 = bitcast i32 %.026 to float
  %28 = fadd float %27, %20
  %29 = bitcast float %28 to i32
  br label %38

30:                                               ; preds = %12
  %31 = bitcast i32 %.026 to float
  %32 = fmul float %31, %20
  %33 = bitcast float %32 to i32
  br label %38

34:                                               ; preds = %12
  %35 = bitcast i32 %.026 to float
  %36 = call float @llvm.maxnum.f32(float %35, float %20)
  %37 = bitcast float %36 to i32
  br label %38

38:                                               ; preds = %34, %30, %26, %12
  %.1 = phi i32 [ %.026, %12 ], [ %37, %34 ], [ %33, %30 ], [ %29, %26 ]
  br label %39

39:                                               ; preds = %38
  %40 = add i32 %.02425, 1
  %41 = icmp ult i32 %40, 8
  br i1 %41, label %12, label %11, !llvm.loop !10

42:                                               ; preds = %11
  %43 = call i32 @llvm.amdgcn.workgroup.id.x()
  %44 = mul i32 %43, 64
  %45 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %46 = add i32 %44, %45
  %47 = zext i32 %46 to i64
  %48 = getelementptr inbounds i32, ptr addrspace(1) %2, i64 %47
  store i32 %.0.lcssa, ptr addrspace(1) %48, align 4
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.maxnum.f32(float, float) #1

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
!4 = !{i32 1, i32 1, i32 1}
!5 = !{!"none", !"none", !"none"}
!6 = !{!"uchar*", !"float*", !"word*"}
!7 = !{!"uchar*", !"float*", !"uint*"}
!8 = !{!"const", !"const", !""}
!9 = !{i32 64, i32 1, i32 1}
!10 = distinct !{!10, !11}
!11 = !{!"llvm.loop.unroll.disable"}
