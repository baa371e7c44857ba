; ModuleID = '<stdin>'
source_filename = "masked_sum_8.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @masked_sum(ptr addrspace(1) noundef align 4 %0, ptr addrspace(1) noundef align 4 %1, ptr addrspace(1) noundef align 4 %2, i32 noundef %3) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  %5 = bitcast float 0.000000e+00 to i32
  %6 = and i32 %3, 3
  br label %8

7:                                                ; preds = %107
  %.021.lcssa = phi i32 [ %.2.7, %107 ]
  br label %110

8:                                                ; preds = %4, %107
  %.02126 = phi i32 [ %5, %4 ], [ %.2.7, %107 ]
  %.02225 = phi i32 [ 0, %4 ], [ %108, %107 ]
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
  %23 = mul i32 %.02225, 8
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
  %46 = and i32 %16, 4
  %47 = icmp ne i32 %46, 0
  br i1 %47, label %48, label %54

48:                                               ; preds = %45
  %49 = bitcast i32 %.2.1 to float
  %50 = getelementptr inbounds float, ptr addrspace(1) %25, i64 2
  %51 = load float, ptr addrspace(1) %50, align 4
  %52 = fadd float %49, %51
  %53 = bitcast float %52 to i32
  br label %54

54:                                               ; preds = %48, %45
  %.2.2 = phi i32 [ %53, %48 ], [ %.2.1, %45 ]
  br label %55

55:                                               ; preds = %54
  %56 = and i32 %16, 8
  %57 = icmp ne i32 %56, 0
  br i1 %57, label %58, label %64

58:                                               ; preds = %55
  %59 = bitcast i32 %.2.2 to float
  %60 = getelementptr inbounds float, ptr addrspace(1) %25, i64 3
  %61 = load float, ptr addrspace(1) %60, align 4
  %62 = fadd float %59, %61
  %63 = bitcast float %62 to i32
  br label %64

64:                                               ; preds = %58, %55
  %.2.3 = phi i32 [ %63, %58 ], [ %.2.2, %55 ]
  br label %65

65:                                               ; preds = %64
  %66 = and i32 %16, 16
  %67 = icmp ne i32 %66, 0
  br i1 %67, label %68, label %74

68:                                               ; preds = %65
  %69 = bitcast i32 %.2.3 to float
  %70 = getelementptr inbounds float, ptr addrspace(1) %25, i64 4
  %71 = load float, ptr addrspace(1) %70, align 4
  %72 = fadd float %69, %71
  %73 = bitcast float %72 to i32
  br label %74

74:                                               ; preds = %68, %65
  %.2.4 = phi i32 [ %73, %68 ], [ %.2.3, %65 ]
  br label %75

75:                                               ; preds = %74
  %76 = and i32 %16, 32
  %77 = icmp ne i32 %76, 0
  br i1 %77, label %78, label %84

78:                                               ; preds = %75
  %79 = bitcast i32 %.2.4 to float
  %80 = getelementptr inbounds float, ptr addrspace(1) %25, i64 5
  %81 = load float, ptr addrspace(1) %80, align 4
  %82 = fadd float %79, %81
  %83 = bitcast float %82 to i32
  br label %84

84:                                               ; preds = %78, %75
  %.2.5 = phi i32 [ %83, %78 ], [ %.2.4, %75 ]
  br label %85

85:                                               ; preds = %84
  %86 = and i32 %16, 64
  %87 = icmp ne i32 %86, 0
  br i1 %87, label %88, label %94

88:                                               ; preds = %85
  %89 = bitcast i32 %.2.5 to float
  %90 = getelementptr inbounds float, ptr addrspace(1) %25, i64 6
  %91 = load float, ptr addrspace(1) %90, align 4
  %92 = fadd float %89, %91
  %93 = bitcast float %92 to i32
  br label %94

94:                                               ; preds = %88, %85
  %.2.6 = phi i32 [ %93, %88 ], [ %.2.5, %85 ]
  br label %95

95:                                               ; preds = %94
  %96 = and i32 %16, 128
  %97 = icmp ne i32 %96, 0
  br i1 %97, label %98, label %104

98:                                               ; preds = %95
  %99 = bitcast i32 %.2.6 to float
  %100 = getelementptr inbounds float, ptr addrspace(1) %25, i64 7
  %101 = load float, ptr addrspace(1) %100, align 4
  %102 = fadd float %99, %101
  %103 = bitcast float %102 to i32
  br label %104

104:                                              ; preds = %98, %95
  %.2.7 = phi i32 [ %103, %98 ], [ %.2.6, %95 ]
  br label %105

105:                                              ; preds = %104
  br label %106

106:                                              ; preds = %105
  br label %107

107:                                              ; preds = %106
  %108 = add i32 %.02225, 1
  %109 = icmp ule i32 %108, %6
  br i1 %109, label %8, label %7

110:                                              ; preds = %7
  %111 = bitcast i32 %.021.lcssa to float
  %112 = call i32 @llvm.amdgcn.workgroup.id.x()
  %113 = mul i32 %112, 64
  %114 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %115 = add i32 %113, %114
  %116 = zext i32 %115 to i64
  %117 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %116
  store float %111, ptr addrspace(1) %117, align 4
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
