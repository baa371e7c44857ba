; ModuleID = '<stdin>'
source_filename = "demosaic.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @demosaic(ptr addrspace(1) noundef align 2 %0, ptr addrspace(1) noundef align 2 %1) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  %3 = call i32 @llvm.amdgcn.workgroup.id.x()
  %4 = mul i32 %3, 64
  %5 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %6 = add i32 %4, %5
  %7 = zext i32 %6 to i64
  %8 = getelementptr inbounds i16, ptr addrspace(1) %0, i64 %7
  %9 = getelementptr inbounds i16, ptr addrspace(1) %8, i64 16
  %10 = getelementptr inbounds i16, ptr addrspace(1) %9, i64 0
  %11 = load i16, ptr addrspace(1) %10, align 2
  %12 = zext i16 %11 to i32
  %13 = call i32 @llvm.amdgcn.workgroup.id.x()
  %14 = mul i32 %13, 64
  %15 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %16 = add i32 %14, %15
  %17 = call i32 @llvm.amdgcn.workgroup.id.x()
  %18 = mul i32 %17, 64
  %19 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %20 = add i32 %18, %19
  %21 = lshr i32 %20, 4
  %22 = xor i32 %16, %21
  %23 = and i32 %22, 1
  %24 = icmp ne i32 %23, 0
  br i1 %24, label %25, label %52

25:                                               ; preds = %2
  %26 = getelementptr inbounds i16, ptr addrspace(1) %9, i64 -1
  %27 = load i16, ptr addrspace(1) %26, align 2
  %28 = zext i16 %27 to i32
  %29 = getelementptr inbounds i16, ptr addrspace(1) %9, i64 1
  %30 = load i16, ptr addrspace(1) %29, align 2
  %31 = zext i16 %30 to i32
  %32 = getelementptr inbounds i16, ptr addrspace(1) %9, i64 -16
  %33 = load i16, ptr addrspace(1) %32, align 2
  %34 = zext i16 %33 to i32
  %35 = getelementptr inbounds i16, ptr addrspace(1) %9, i64 16
  %36 = load i16, ptr addrspace(1) %35, align 2
  %37 = zext i16 %36 to i32
  %38 = sub nsw i32 %28, %31
  %39 = call i32 @llvm.abs.i32(i32 %38, i1 true)
  %40 = sub nsw i32 %34, %37
  %41 = call i32 @llvm.abs.i32(i32 %40, i1 true)
  %42 = icmp slt i32 %39, %41
  br i1 %42, label %43, label %47

43:                                               ; preds = %25
  %44 = add nsw i32 %28, %31
  %45 = add nsw i32 %44, 1
  %46 = ashr i32 %45, 1
  br label %51

47:                                               ; preds = %25
  %48 = add nsw i32 %34, %37
  %49 = add nsw i32 %48, 1
  %50 = ashr i32 %49, 1
  br label %51

51:                                               ; preds = %47, %43
  %.0 = phi i32 [ %46, %43 ], [ %50, %47 ]
  br label %52

52:                                               ; preds = %51, %2
  %.1 = phi i32 [ %.0, %51 ], [ %12, %2 ]
  %53 = trunc i32 %.1 to i16
  %54 = call i32 @llvm.amdgcn.workgroup.id.x()
  %55 = mul i32 %54, 64
  %56 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %57 = add i32 %55, %56
  %58 = zext i32 %57 to i64
  %59 = getelementptr inbounds i16, ptr addrspace(1) %1, i64 %58
  store i16 %53, ptr addrspace(1) %59, align 2
  ret void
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
!4 = !{i32 1, i32 1}
!5 = !{!"none", !"none"}
!6 = !{!"ushort*", !"ushort*"}
!7 = !{!"const", !""}
!8 = !{i32 64, i32 1, i32 1}
