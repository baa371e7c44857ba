; ModuleID = '<stdin>'
source_filename = "stencil_7.cl"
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
  %16 = add i32 %15, -3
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
  %34 = add i32 %33, -2
  br i1 true, label %35, label %39

35:                                               ; preds = %32
  %36 = icmp slt i32 %34, 0
  br i1 %36, label %37, label %39

37:                                               ; preds = %35
  %38 = sub nsw i32 0, %34
  br label %39

39:                                               ; preds = %37, %35, %32
  %.0.1 = phi i32 [ %38, %37 ], [ %34, %35 ], [ %34, %32 ]
  br i1 false, label %40, label %44

40:                                               ; preds = %39
  %41 = icmp sgt i32 %.0.1, 63
  br i1 %41, label %42, label %44

42:                                               ; preds = %40
  %43 = sub nsw i32 126, %.0.1
  br label %44

44:                                               ; preds = %42, %40, %39
  %.1.1 = phi i32 [ %43, %42 ], [ %.0.1, %40 ], [ %.0.1, %39 ]
  %45 = sext i32 %.1.1 to i64
  %46 = getelementptr inbounds [64 x float], ptr addrspace(3) @stencil.tile, i64 0, i64 %45
  %47 = load float, ptr addrspace(3) %46, align 4
  %48 = getelementptr inbounds float, ptr addrspace(4) %2, i64 1
  %49 = load float, ptr addrspace(4) %48, align 4
  %50 = call float @llvm.fmuladd.f32(float %47, float %49, float %31)
  br label %51

51:                                               ; preds = %44
  %52 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %53 = add i32 %52, -1
  br i1 true, label %54, label %58

54:                                               ; preds = %51
  %55 = icmp slt i32 %53, 0
  br i1 %55, label %56, label %58

56:                                               ; preds = %54
  %57 = sub nsw i32 0, %53
  br label %58

58:                                               ; preds = %56, %54, %51
  %.0.2 = phi i32 [ %57, %56 ], [ %53, %54 ], [ %53, %51 ]
  br i1 false, label %59, label %63

59:                                               ; preds = %58
  %60 = icmp sgt i32 %.0.2, 63
  br i1 %60, label %61, label %63

61:                                               ; preds = %59
  %62 = sub nsw i32 126, %.0.2
  br label %63

63:                                               ; preds = %61, %59, %58
  %.1.2 = phi i32 [ %62, %61 ], [ %.0.2, %59 ], [ %.0.2, %58 ]
  %64 = sext i32 %.1.2 to i64
  %65 = getelementptr inbounds [64 x float], ptr addrspace(3) @stencil.tile, i64 0, i64 %64
  %66 = load float, ptr addrspace(3) %65, align 4
  %67 = getelementptr inbounds float, ptr addrspace(4) %2, i64 2
  %68 = load float, ptr addrspace(4) %67, align 4
  %69 = call float @llvm.fmuladd.f32(float %66, float %68, float %50)
  br label %70

70:                                               ; preds = %63
  %71 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  br i1 false, label %72, label %75

72:                                               ; preds = %70
  br i1 false, label %73, label %75

73:                                               ; preds = %72
  %74 = sub nsw i32 0, %71
  br label %75

75:                                               ; preds = %73, %72, %70
  %.0.3 = phi i32 [ %74, %73 ], [ %71, %72 ], [ %71, %70 ]
  br i1 false, label %76, label %80

76:                                               ; preds = %75
  %77 = icmp sgt i32 %.0.3, 63
  br i1 %77, label %78, label %80

78:                                               ; preds = %76
  %79 = sub nsw i32 126, %.0.3
  br label %80

80:                                               ; preds = %78, %76, %75
  %.1.3 = phi i32 [ %79, %78 ], [ %.0.3, %76 ], [ %.0.3, %75 ]
  %81 = sext i32 %.1.3 to i64
  %82 = getelementptr inbounds [64 x float], ptr addrspace(3) @stencil.tile, i64 0, i64 %81
  %83 = load float, ptr addrspace(3) %82, align 4
  %84 = getelementptr inbounds float, ptr addrspace(4) %2, i64 3
  %85 = load float, ptr addrspace(4) %84, align 4
  %86 = call float @llvm.fmuladd.f32(float %83, float %85, float %69)
  br label %87

87:                                               ; preds = %80
  %88 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %89 = add i32 %88, 1
  br i1 false, label %90, label %93

90:                                               ; preds = %87
  br i1 false, label %91, label %93

91:                                               ; preds = %90
  %92 = sub nsw i32 0, %89
  br label %93

93:                                               ; preds = %91, %90, %87
  %.0.4 = phi i32 [ %92, %91 ], [ %89, %90 ], [ %89, %87 ]
  br i1 true, label %94, label %98

94:                                               ; preds = %93
  %95 = icmp sgt i32 %.0.4, 63
  br i1 %95, label %96, label %98

96:                                               ; preds = %94
  %97 = sub nsw i32 126, %.0.4
  br label %98

98:                                               ; preds = %96, %94, %93
  %.1.4 = phi i32 [ %97, %96 ], [ %.0.4, %94 ], [ %.0.4, %93 ]
  %99 = sext i32 %.1.4 to i64
  %100 = getelementptr inbounds [64 x float], ptr addrspace(3) @stencil.tile, i64 0, i64 %99
  %101 = load float, ptr addrspace(3) %100, align 4
  %102 = getelementptr inbounds float, ptr addrspace(4) %2, i64 4
  %103 = load float, ptr addrspace(4) %102, align 4
  %104 = call float @llvm.fmuladd.f32(float %101, float %103, float %86)
  br label %105

105:                                              ; preds = %98
  %106 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %107 = add i32 %106, 2
  br i1 false, label %108, label %111

108:                                              ; preds = %105
  br i1 false, label %109, label %111

109:                                              ; preds = %108
  %110 = sub nsw i32 0, %107
  br label %111

111:                                              ; preds = %109, %108, %105
  %.0.5 = phi i32 [ %110, %109 ], [ %107, %108 ], [ %107, %105 ]
  br i1 true, label %112, label %116

112:                                              ; preds = %111
  %113 = icmp sgt i32 %.0.5, 63
  br i1 %113, label %114, label %116

114:                                              ; preds = %112
  %115 = sub nsw i32 126, %.0.5
  br label %116

116:                                              ; preds = %114, %112, %111
  %.1.5 = phi i32 [ %115, %114 ], [ %.0.5, %112 ], [ %.0.5, %111 ]
  %117 = sext i32 %.1.5 to i64
  %118 = getelementptr inbounds [64 x float], ptr addrspace(3) @stencil.tile, i64 0, i64 %117
  %119 = load float, ptr addrspace(3) %118, align 4
  %120 = getelementptr inbounds float, ptr addrspace(4) %2, i64 5
  %121 = load float, ptr addrspace(4) %120, align 4
  %122 = call float @llvm.fmuladd.f32(float %119, float %121, float %104)
  br label %123

123:                                              ; preds = %116
  %124 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %125 = add i32 %124, 3
  br i1 false, label %126, label %129

126:                                              ; preds = %123
  br i1 false, label %127, label %129

127:                                              ; preds = %126
  %128 = sub nsw i32 0, %125
  br label %129

129:                                              ; preds = %127, %126, %123
  %.0.6 = phi i32 [ %128, %127 ], [ %125, %126 ], [ %125, %123 ]
  br i1 true, label %130, label %134

130:                                              ; preds = %129
  %131 = icmp sgt i32 %.0.6, 63
  br i1 %131, label %132, label %134

132:                                              ; preds = %130
  %133 = sub nsw i32 126, %.0.6
  br label %134

134:                                              ; preds = %132, %130, %129
  %.1.6 = phi i32 [ %133, %132 ], [ %.0.6, %130 ], [ %.0.6, %129 ]
  %135 = sext i32 %.1.6 to i64
  %136 = getelementptr inbounds [64 x float], ptr addrspace(3) @stencil.tile, i64 0, i64 %135
  %137 = load float, ptr addrspace(3) %136, align 4
  %138 = getelementptr inbounds float, ptr addrspace(4) %2, i64 6
  %139 = load float, ptr addrspace(4) %138, align 4
  %140 = call float @llvm.fmuladd.f32(float %137, float %139, float %122)
  br label %141

141:                                              ; preds = %134
  br label %142

142:                                              ; preds = %141
  %143 = call i32 @llvm.amdgcn.workgroup.id.x()
  %144 = mul i32 %143, 64
  %145 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %146 = add i32 %144, %145
  %147 = zext i32 %146 to i64
  %148 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %147
  store float %140, ptr addrspace(1) %148, align 4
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
