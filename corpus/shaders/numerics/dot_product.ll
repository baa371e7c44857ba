; ModuleID = '<stdin>'
source_filename = "dot_product.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@dot_product.sums = internal addrspace(3) global [64 x float] undef, align 4
@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @dot_product(ptr addrspace(1) noundef align 4 %0, ptr addrspace(1) noundef align 4 %1, ptr addrspace(1) noundef align 4 %2) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  %4 = call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = mul i32 %4, 64
  %6 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = zext i32 %7 to i64
  %9 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %8
  %10 = load float, ptr addrspace(1) %9, align 4
  %11 = call i32 @llvm.amdgcn.workgroup.id.x()
  %12 = mul i32 %11, 64
  %13 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %14 = add i32 %12, %13
  %15 = zext i32 %14 to i64
  %16 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %15
  %17 = load float, ptr addrspace(1) %16, align 4
  %18 = fmul float %10, %17
  %19 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %20 = zext i32 %19 to i64
  %21 = getelementptr inbounds [64 x float], ptr addrspace(3) @dot_product.sums, i64 0, i64 %20
  store float %18, ptr addrspace(3) %21, align 4
  br label %23

22:                                               ; preds = %38
  br label %41

23:                                               ; preds = %3, %38
  %.06 = phi i32 [ 32, %3 ], [ %39, %38 ]
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %24 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %25 = icmp ult i32 %24, %.06
  br i1 %25, label %26, label %37

26:                                               ; preds = %23
  %27 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %28 = add i32 %27, %.06
  %29 = zext i32 %28 to i64
  %30 = getelementptr inbounds [64 x float], ptr addrspace(3) @dot_product.sums, i64 0, i64 %29
  %31 = load float, ptr addrspace(3) %30, align 4
  %32 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %33 = zext i32 %32 to i64
  %34 = getelementptr inbounds [64 x float], ptr addrspace(3) @dot_product.sums, i64 0, i64 %33
  %35 = load float, ptr addrspace(3) %34, align 4
  %36 = fadd float %35, %31
  store float %36, ptr addrspace(3) %34, align 4
  br label %37

37:                                               ; preds = %26, %23
  br label %38

38:                                               ; preds = %37
  %39 = lshr i32 %.06, 1
  %40 = icmp ugt i32 %39, 0
  br i1 %40, label %23, label %22, !llvm.loop !9

41:                                               ; preds = %22
  %42 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %43 = icmp eq i32 %42, 0
  br i1 %43, label %44, label %49

44:                                               ; preds = %41
  %45 = load float, ptr addrspace(3) @dot_product.sums, align 4
  %46 = call i32 @llvm.amdgcn.workgroup.id.x()
  %47 = zext i32 %46 to i64
  %48 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %47
  store float %45, ptr addrspace(1) %48, align 4
  br label %49

49:                                               ; preds = %44, %41
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

attributes #0 = { convergent norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx900" "target-features"="+16-bit-insts,+ci-insts,+dpp,+gfx8-insts,+gfx9-insts,+s-memrealtime,+s-memtime-inst,+wavefrontsize64" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nofree nounwind willreturn }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 1, i32 2}
!4 = !{i32 1, i32 1, i32 1}
!5 = !{!"none", !"none", !"none"}
!6 = !{!"float*", !"float*", !"float*"}
!7 = !{!"const", !"const", !""}
!8 = !{i32 64, i32 1, i32 1}
!9 = distinct !{!9, !10}
!10 = !{!"llvm.loop.unroll.disable"}
