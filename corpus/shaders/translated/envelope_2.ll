; ModuleID = '<stdin>'
source_filename = "envelope_2.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @envelope(ptr addrspace(1) noundef align 4 %0, ptr addrspace(1) noundef align 4 %1, ptr addrspace(1) noundef align 4 %2, float noundef %3, i32 noundef %4) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  %6 = call i32 @llvm.amdgcn.workgroup.id.x()
  %7 = mul i32 %6, 64
  %8 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %9 = add i32 %7, %8
  %10 = zext i32 %9 to i64
  %11 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %10
  %12 = load float, ptr addrspace(1) %11, align 4
  %13 = bitcast float %12 to i32
  %14 = and i32 %4, 3
  br label %16

15:                                               ; preds = %68
  %.0.lcssa = phi i32 [ %.2.1, %68 ]
  br label %71

16:                                               ; preds = %5, %68
  %.030 = phi i32 [ %13, %5 ], [ %.2.1, %68 ]
  %.02629 = phi i32 [ 0, %5 ], [ %69, %68 ]
  br label %17

17:                                               ; preds = %16
  %18 = call i32 @llvm.amdgcn.workgroup.id.x()
  %19 = mul i32 %18, 64
  %20 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %21 = add i32 %19, %20
  %22 = mul i32 %.02629, 2
  %23 = add i32 %21, %22
  %24 = zext i32 %23 to i64
  %25 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %24
  %26 = load float, ptr addrspace(1) %25, align 4
  %27 = bitcast i32 %.030 to float
  %28 = fcmp ogt float %26, %27
  br i1 %28, label %29, label %40

29:                                               ; preds = %17
  %30 = bitcast i32 %.030 to float
  %31 = fsub float %26, %30
  %32 = call i32 @llvm.amdgcn.workgroup.id.x()
  %33 = mul i32 %32, 64
  %34 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %35 = add i32 %33, %34
  %36 = zext i32 %35 to i64
  %37 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %36
  store float %31, ptr addrspace(1) %37, align 4
  %38 = fmul float %26, %3
  %39 = bitcast float %38 to i32
  br label %40

40:                                               ; preds = %29, %17
  %.2 = phi i32 [ %39, %29 ], [ %.030, %17 ]
  br label %41

41:                                               ; preds = %40
  %42 = call i32 @llvm.amdgcn.workgroup.id.x()
  %43 = mul i32 %42, 64
  %44 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %45 = add i32 %43, %44
  %46 = mul i32 %.02629, 2
  %47 = add i32 %45, %46
  %48 = add i32 %47, 1
  %49 = zext i32 %48 to i64
  %50 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %49
  %51 = load float, ptr addrspace(1) %50, align 4
  %52 = bitcast i32 %.2 to float
  %53 = fcmp ogt float %51, %52
  br i1 %53, label %54, label %65

54:                                               ; preds = %41
  %55 = bitcast i32 %.2 to float
  %56 = fsub float %51, %55
  %57 = call i32 @llvm.amdgcn.workgroup.id.x()
  %58 = mul i32 %57, 64
  %59 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %60 = add i32 %58, %59
  %61 = zext i32 %60 to i64
  %62 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %61
  store float %56, ptr addrspace(1) %62, align 4
  %63 = fmul float %51, %3
  %64 = bitcast float %63 to i32
  br label %65

65:                                               ; preds = %54, %41
  %.2.1 = phi i32 [ %64, %54 ], [ %.2, %41 ]
  br label %66

66:                                               ; preds = %65
  br label %67

67:                                               ; preds = %66
  br label %68

68:                                               ; preds = %67
  %69 = add i32 %.02629, 1
  %70 = icmp ule i32 %69, %14
  br i1 %70, label %16, label %15

71:                                               ; preds = %15
  %72 = bitcast i32 %.0.lcssa to float
  %73 = call i32 @llvm.amdgcn.workgroup.id.x()
  %74 = mul i32 %73, 64
  %75 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %76 = add i32 %74, %75
  %77 = zext i32 %76 to i64
  %78 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %77
  store float %72, ptr addrspace(1) %78, align 4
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
!4 = !{i32 1, i32 1, i32 1, i32 0, i32 0}
!5 = !{!"none", !"none", !"none", !"none", !"none"}
!6 = !{!"float*", !"float*", !"float*", !"float", !"uint"}
!7 = !{!"const", !"", !"", !"", !""}
!8 = !{i32 64, i32 1, i32 1}
