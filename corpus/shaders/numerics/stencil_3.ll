; ModuleID = '<stdin>'
source_filename = "stencil_3.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@stencil.tile = internal addrspace(3) global [64 x float] undef, align 4
@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @stencil(ptr addrspace(1) noundef align 4 %0, ptr addrspace(1) noundef align 4 %1, ptr addrspace(4) noundef align 4 %2) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  %4 = call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = mul i32 %4, 64
  %6 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = zext i32 %7 to i64
  %9 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %8
  %10 = load float, ptr addrspace(1) %9, align 4
  %11 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %12 = zext i32 %11 to i64
  %13 = getelementptr inbounds [64 x float], ptr addrspace(3) @stencil.tile, i64 0, i64 %12
  store float %10, ptr addrspace(3) %13, align 4
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br label %14

14:                                               ; preds = %3
  %15 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %16 = add i32 %15, -1
  br i1 true, label %17, label %21

17:                                               ; preds = %14
  %18 = icmp slt i32 %16, 0
  br i1 %18, label %19, label %21

19:                                               ; preds = %17
  %20 = sub nsw i32 0, %16
  br label %21

21:                                               ; preds = %19, %17, %14
  %.0 = phi i32 [ %20, %19 ], [ %16, %17 ], [ %16, %14 ]
  br i1 false, label %22, label %26

22:                                               ; preds = %21
  %23 = icmp sgt i32 %.0, 63
  br i1 %23, label %24, label %26

24:                                               ; preds = %22
  %25 = sub nsw i32 126, %.0
  br label %26

26:                                               ; preds = %24, %22, %21
  %.1 = phi i32 [ %25, %24 ], [ %.0, %22 ], [ %.0, %21 ]
  %27 = sext i32 %.1 to i64
  %28 = getelementptr inbounds [64 x float], ptr addrspace(3) @stencil.tile, i64 0, i64 %27
  %29 = load float, ptr addrspace(3) %28, align 4
  %30 = load float, ptr addrspace(4) %2, align 4
  %31 = call float @llvm.fmuladd.f32(float %29, float %30, float 0.000000e+00)
  br label %32

32:                                               ; preds = %26
  %33 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  br i1 false, label %34, label %37

34:                                               ; preds = %32
  br i1 false, label %35, label %37

35:                                               ; preds = %34
  %36 = sub nsw i32 0, %33
  br label %37

37:                                               ; preds = %35, %34, %32
  %.0.1 = phi i32 [ %36, %35 ], [ %33, %34 ], [ %33, %32 ]
  br i1 false, label %38, label %42

38:                                               ; preds = %37
  %39 = icmp sgt i32 %.0.1, 63
  br i1 %39, label %40, label %42

40:                                               ; preds = %38
  %41 = sub nsw i32 126, %.0.1
  br label %42

42:                                               ; preds = %40, %38, %37
  %.1.1 = phi i32 [ %41, %40 ], [ %.0.1, %38 ], [ %.0.1, %37 ]
  %43 = sext i32 %.1.1 to i64
  %44 = getelementptr inbounds [64 x float], ptr addrspace(3) @stencil.tile, i64 0, i64 %43
  %45 = load float, ptr addrspace(3) %44, align 4
  %46 = getelementptr inbounds float, ptr addrspace(4) %2, i64 1
  %47 = load float, ptr addrspace(4) %46, align 4
  %48 = call float @llvm.fmuladd.f32(float %45, float %47, float %31)
  br label %49

49:                                               ; preds = %42
  %50 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %51 = add i32 %50, 1
  br i1 false, label %52, label %55

52:                                               ; preds = %49
  br i1 false, label %53, label %55

53:                                               ; preds = %52
  %54 = sub nsw i32 0, %51
  br label %55

55:                                               ; preds = %53, %52, %49
  %.0.2 = phi i32 [ %54, %53 ], [ %51, %52 ], [ %51, %49 ]
  br i1 true, label %56, label %60

56:                                               ; preds = %55
  %57 = icmp sgt i32 %.0.2, 63
  br i1 %57, label %58, label %60

58:                                               ; preds = %56
  %59 = sub nsw i32 126, %.0.2
  br label %60

60:                                               ; preds = %58, %56, %55
  %.1.2 = phi i32 [ %59, %58 ], [ %.0.2, %56 ], [ %.0.2, %55 ]
  %61 = sext i32 %.1.2 to i64
  %62 = getelementptr inbounds [64 x float], ptr addrspace(3) @stencil.tile, i64 0, i64 %61
  %63 = load float, ptr addrspace(3) %62, align 4
  %64 = getelementptr inbounds float, ptr addrspace(4) %2, i64 2
  %65 = load float, ptr addrspace(4) %64, align 4
  %66 = call float @llvm.fmuladd.f32(float %63, float %65, float %48)
  br label %67

67:                                               ; preds = %60
  br label %68

68:                                               ; preds = %67
  %69 = call i32 @llvm.amdgcn.workgroup.id.x()
  %70 = mul i32 %69, 64
  %71 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %72 = add i32 %70, %71
  %73 = zext i32 %72 to i64
  %74 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %73
  store float %66, ptr addrspace(1) %74, align 4
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

attributes #0 = { convergent norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx900" "target-features"="+16-bit-insts,+ci-insts,+dpp,+gfx8-insts,+gfx9-insts,+s-memrealtime,+s-memtime-inst,+wavefrontsize64" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nofree nounwind willreturn }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 1, i32 2}
!4 = !{i32 1, i32 1, i32 2}
!5 = !{!"none", !"none", !"none"}
!6 = !{!"float*", !"float*", !"float*"}
!7 = !{!"const", !"", !"const"}
!8 = !{i32 64, i32 1, i32 1}
