; ModuleID = '<stdin>'
source_filename = "masked_sum_2.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @masked_sum(ptr addrspace(1) noundef align 4 %0, ptr addrspace(1) noundef align 4 %1, ptr addrspace(1) noundef align 4 %2, i32 noundef %3) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  %5 = bitcast float 0.000000e+00 to i32
  %6 = and i32 %3, 3
  br label %8

7:                                                ; preds = %47
  %.021.lcssa = phi i32 [ %.2.1, %47 ]
  br label %50

8:                                                ; preds = %4, %47
  %.02126 = phi i32 [ %5, %4 ], [ %.2.1, %47 ]
  %.02225 = phi i32 [ 0, %4 ], [ %48, %47 ]
  %9 = call i32 @llvm.amdgcn.workgroup.id.x()
  %10 = mul i32 %9, 64
  %11 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %12 = add i32 %10, %11
  %13 = add i32 %12, %.02225
  %14 = zext i32 %13 to i64
  %15 = getelementptr inbounds i32, ptr addrspace(1) %1, i64 %14
  %16 = load i32, ptr addrspace(1) %15, align 4
  %17 = call i32 @llvm.amdgcn.workgroup.id.x()
  %18 = mul i32 %17, 64
  %19 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %20 = add i32 %18, %19
  %21 = zext i32 %20 to i64
  %22 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %21
  %23 = mul i32 %.02225, 2
  %24 = zext i32 %23 to i64
  %25 = getelementptr inbounds float, ptr addrspace(1) %22, i64 %24
  br label %26

26:                                               ; preds = %8
  %27 = and i32 %16, 1
  %28 = icmp ne i32 %27, 0
  br i1 %28, label %29, label %34

29:                                               ; preds = %26
  %30 = bitcast i32 %.02126 to float
  %31 = load float, ptr addrspace(1) %25, align 4
  %32 = fadd float %30, %31
  %33 = bitcast float %32 to i32
  br label %34

34:                                               ; preds = %29, %26
  %.2 = phi i32 [ %33, %29 ], [ %.02126, %26 ]
  br label %35

35:                                               ; preds = %34
  %36 = and i32 %16, 2
  %37 = icmp ne i32 %36, 0
  br i1 %37, label %38, label %44

38:                                               ; preds = %35
  %39 = bitcast i32 %.2 to float
  %40 = getelementptr inbounds float, ptr addrspace(1) %25, i64 1
  %41 = load float, ptr addrspace(1) %40, align 4
  %42 = fadd float %39, %41
  %43 = bitcast float %42 to i32
  br label %44

44:                                               ; preds = %38, %35
  %.2.1 = phi i32 [ %43, %38 ], [ %.2, %35 ]
  br label %45

45:                                               ; preds = %44
  br label %46

46:                                               ; preds = %45
  br label %47

47:                                               ; preds = %46
  %48 = add i32 %.02225, 1
  %49 = icmp ule i32 %48, %6
  br i1 %49, label %8, label %7

50:                                               ; preds = %7
  %51 = bitcast i32 %.021.lcssa to float
  %52 = call i32 @llvm.amdgcn.workgroup.id.x()
  %53 = mul i32 %52, 64
  %54 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %55 = add i32 %53, %54
  %56 = zext i32 %55 to i64
  %57 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %56
  store float %51, ptr addrspace(1) %57, align 4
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
!4 = !{i32 1, i32 1, i32 1, i32 0}
!5 = !{!"none", !"none", !"none", !"none"}
!6 = !{!"float*", !"uint*", !"float*", !"uint"}
!7 = !{!"const", !"const", !"", !""}
!8 = !{i32 64, i32 1, i32 1}
