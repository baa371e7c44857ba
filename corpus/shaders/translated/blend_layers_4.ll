; ModuleID = '<stdin>'
source_filename = "blend_layers_4.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @blend_layers(ptr addrspace(1) noundef align 8 %0, ptr addrspace(1) noundef align 8 %1, i32 noundef %2, i32 noundef %3) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !7 !kernel_arg_type_qual !8 !reqd_work_group_size !9 {
  %5 = bitcast float 0.000000e+00 to i32
  %6 = bitcast float 1.000000e+00 to i32
  %7 = and i32 %3, 3
  %8 = mul i32 %7, 4
  br label %10

9:                                                ; preds = %127
  %.036.lcssa = phi i32 [ %.238.3, %127 ]
  %.0.lcssa = phi i32 [ %.2.3, %127 ]
  br label %130

10:                                               ; preds = %4, %127
  %.046 = phi i32 [ %5, %4 ], [ %.2.3, %127 ]
  %.03645 = phi i32 [ %6, %4 ], [ %.238.3, %127 ]
  %.04044 = phi i32 [ 0, %4 ], [ %128, %127 ]
  br label %11

11:                                               ; preds = %10
  %12 = and i32 %.04044, 31
  %13 = lshr i32 %2, %12
  %14 = and i32 %13, 1
  %15 = icmp ne i32 %14, 0
  br i1 %15, label %16, label %37

16:                                               ; preds = %11
  %17 = call i32 @llvm.amdgcn.workgroup.id.x()
  %18 = mul i32 %17, 64
  %19 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %20 = add i32 %18, %19
  %21 = add i32 %20, %.04044
  %22 = zext i32 %21 to i64
  %23 = getelementptr inbounds <2 x float>, ptr addrspace(1) %0, i64 %22
  %24 = load <2 x float>, ptr addrspace(1) %23, align 8
  %25 = bitcast i32 %.046 to float
  %26 = bitcast i32 %.03645 to float
  %27 = extractelement <2 x float> %24, i64 0
  %28 = fmul float %26, %27
  %29 = extractelement <2 x float> %24, i64 1
  %30 = call float @llvm.fmuladd.f32(float %28, float %29, float %25)
  %31 = bitcast float %30 to i32
  %32 = bitcast i32 %.03645 to float
  %33 = extractelement <2 x float> %24, i64 1
  %34 = fsub float 1.000000e+00, %33
  %35 = fmul float %32, %34
  %36 = bitcast float %35 to i32
  br label %37

37:                                               ; preds = %16, %11
  %.238 = phi i32 [ %36, %16 ], [ %.03645, %11 ]
  %.2 = phi i32 [ %31, %16 ], [ %.046, %11 ]
  br label %38

38:                                               ; preds = %37
  %39 = add i32 %.04044, 1
  %40 = and i32 %39, 31
  %41 = lshr i32 %2, %40
  %42 = and i32 %41, 1
  %43 = icmp ne i32 %42, 0
  br i1 %43, label %44, label %66

44:                                               ; preds = %38
  %45 = call i32 @llvm.amdgcn.workgroup.id.x()
  %46 = mul i32 %45, 64
  %47 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %48 = add i32 %46, %47
  %49 = add i32 %48, %.04044
  %50 = add i32 %49, 1
  %51 = zext i32 %50 to i64
  %52 = getelementptr inbounds <2 x float>, ptr addrspace(1) %0, i64 %51
  %53 = load <2 x float>, ptr addrspace(1) %52, align 8
  %54 = bitcast i32 %.2 to float
  %55 = bitcast i32 %.238 to float
  %56 = extractelement <2 x float> %53, i64 0
  %57 = fmul float %55, %56
  %58 = extractelement <2 x float> %53, i64 1
  %59 = call float @llvm.fmuladd.f32(float %57, float %58, float %54)
  %60 = bitcast float %59 to i32
  %61 = bitcast i32 %.238 to float
  %62 = extractelement <2 x float> %53, i64 1
  %63 = fsub float 1.000000e+00, %62
  %64 = fmul float %61, %63
  %65 = bitcast float %64 to i32
  br label %66

66:                                               ; preds = %44, %38
  %.238.1 = phi i32 [ %65, %44 ], [ %.238, %38 ]
  %.2.1 = phi i32 [ %60, %44 ], [ %.2, %38 ]
  br label %67

67:                                               ; preds = %66
  %68 = add i32 %.04044, 2
  %69 = and i32 %68, 31
  %70 = lshr i32 %2, %69
  %71 = and i32 %70, 1
  %72 = icmp ne i32 %71, 0
  br i1 %72, label %73, label %95

73:                                               ; preds = %67
  %74 = call i32 @llvm.amdgcn.workgroup.id.x()
  %75 = mul i32 %74, 64
  %76 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %77 = add i32 %75, %76
  %78 = add i32 %77, %.04044
  %79 = add i32 %78, 2
  %80 = zext i32 %79 to i64
  %81 = getelementptr inbounds <2 x float>, ptr addrspace(1) %0, i64 %80
  %82 = load <2 x float>, ptr addrspace(1) %81, align 8
  %83 = bitcast i32 %.2.1 to float
  %84 = bitcast i32 %.238.1 to float
  %85 = extractelement <2 x float> %82, i64 0
  %86 = fmul float %84, %85
  %87 = extractelement <2 x float> %82, i64 1
  %88 = call float @llvm.fmuladd.f32(float %86, float %87, float %83)
  %89 = bitcast float %88 to i32
  %90 = bitcast i32 %.238.1 to float
  %91 = extractelement <2 x float> %82, i64 1
  %92 = fsub float 1.000000e+00, %91
  %93 = fmul float %90, %92
  %94 = bitcast float %93 to i32
  br label %95

95:                                               ; preds = %73, %67
  %.238.2 = phi i32 [ %94, %73 ], [ %.238.1, %67 ]
  %.2.2 = phi i32 [ %89, %73 ], [ %.2.1, %67 ]
  br label %96

96:                                               ; preds = %95
  %97 = add i32 %.04044, 3
  %98 = and i32 %97, 31
  %99 = lshr i32 %2, %98
  %100 = and i32 %99, 1
  %101 = icmp ne i32 %100, 0
  br i1 %101, label %102, label %124

102:                                              ; preds = %96
  %103 = call i32 @llvm.amdgcn.workgroup.id.x()
  %104 = mul i32 %103, 64
  %105 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %106 = add i32 %104, %105
  %107 = add i32 %106, %.04044
  %108 = add i32 %107, 3
  %109 = zext i32 %108 to i64
  %110 = getelementptr inbounds <2 x float>, ptr addrspace(1) %0, i64 %109
  %111 = load <2 x float>, ptr addrspace(1) %110, align 8
  %112 = bitcast i32 %.2.2 to float
  %113 = bitcast i32 %.238.2 to float
  %114 = extractelement <2 x float> %111, i64 0
  %115 = fmul float %113, %114
  %116 = extractelement <2 x float> %111, i64 1
  %117 = call float @llvm.fmuladd.f32(float %115, float %116, float %112)
  %118 = bitcast float %117 to i32
  %119 = bitcast i32 %.238.2 to float
  %120 = extractelement <2 x float> %111, i64 1
  %121 = fsub float 1.000000e+00, %120
  %122 = fmul float %119, %121
  %123 = bitcast float %122 to i32
  br label %124

124:                                              ; preds = %102, %96
  %.238.3 = phi i32 [ %123, %102 ], [ %.238.2, %96 ]
  %.2.3 = phi i32 [ %118, %102 ], [ %.2.2, %96 ]
  br label %125

125:                                              ; preds = %124
  br label %126

126:                                              ; preds = %125
  br label %127

127:                                              ; preds = %126
  %128 = add i32 %.04044, 4
  %129 = icmp ule i32 %128, %8
  br i1 %129, label %10, label %9

130:                                              ; preds = %9
  %131 = bitcast i32 %.0.lcssa to float
  %132 = insertelement <2 x float> poison, float %131, i32 0
  %133 = bitcast i32 %.036.lcssa to float
  %134 = insertelement <2 x float> %132, float %133, i32 1
  %135 = call i32 @llvm.amdgcn.workgroup.id.x()
  %136 = mul i32 %135, 64
  %137 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %138 = add i32 %136, %137
  %139 = zext i32 %138 to i64
  %140 = getelementptr inbounds <2 x float>, ptr addrspace(1) %1, i64 %139
  store <2 x float> %134, ptr addrspace(1) %140, align 8
  ret void
}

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
!4 = !{i32 1, i32 1, i32 0, i32 0}
!5 = !{!"none", !"none", !"none", !"none"}
!6 = !{!"float2*", !"float2*", !"uint", !"uint"}
!7 = !{!"float __attribute__((ext_vector_type(2)))*", !"float __attribute__((ext_vector_type(2)))*", !"uint", !"uint"}
!8 = !{!"const", !"", !"", !""}
!9 = !{i32 64, i32 1, i32 1}
