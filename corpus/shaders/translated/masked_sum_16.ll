; ModuleID = '<stdin>'
source_filename = "masked_sum_16.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @masked_sum(ptr addrspace(1) noundef align 4 %0, ptr addrspace(1) noundef align 4 %1, ptr addrspace(1) noundef align 4 %2, i32 noundef %3) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  %5 = bitcast float 0.000000e+00 to i32
  %6 = and i32 %3, 3
  br label %8

7:                                                ; preds = %187
  %.021.lcssa = phi i32 [ %.2.15, %187 ]
  br label %190

8:                                                ; preds = %4, %187
  %.02126 = phi i32 [ %5, %4 ], [ %.2.15, %187 ]
  %.02225 = phi i32 [ 0, %4 ], [ %188, %187 ]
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
  %23 = mul i32 %.02225, 16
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
  %106 = and i32 %16, 256
  %107 = icmp ne i32 %106, 0
  br i1 %107, label %108, label %114

108:                                              ; preds = %105
  %109 = bitcast i32 %.2.7 to float
  %110 = getelementptr inbounds float, ptr addrspace(1) %25, i64 8
  %111 = load float, ptr addrspace(1) %110, align 4
  %112 = fadd float %109, %111
  %113 = bitcast float %112 to i32
  br label %114

114:                                              ; preds = %108, %105
  %.2.8 = phi i32 [ %113, %108 ], [ %.2.7, %105 ]
  br label %115

115:                                              ; preds = %114
  %116 = and i32 %16, 512
  %117 = icmp ne i32 %116, 0
  br i1 %117, label %118, label %124

118:                                              ; preds = %115
  %119 = bitcast i32 %.2.8 to float
  %120 = getelementptr inbounds float, ptr addrspace(1) %25, i64 9
  %121 = load float, ptr addrspace(1) %120, align 4
  %122 = fadd float %119, %121
  %123 = bitcast float %122 to i32
  br label %124

124:                                              ; preds = %118, %115
  %.2.9 = phi i32 [ %123, %118 ], [ %.2.8, %115 ]
  br label %125

125:                                              ; preds = %124
  %126 = and i32 %16, 1024
  %127 = icmp ne i32 %126, 0
  br i1 %127, label %128, label %134

128:                                              ; preds = %125
  %129 = bitcast i32 %.2.9 to float
  %130 = getelementptr inbounds float, ptr addrspace(1) %25, i64 10
  %131 = load float, ptr addrspace(1) %130, align 4
  %132 = fadd float %129, %131
  %133 = bitcast float %132 to i32
  br label %134

134:                                              ; preds = %128, %125
  %.2.10 = phi i32 [ %133, %128 ], [ %.2.9, %125 ]
  br label %135

135:                                              ; preds = %134
  %136 = and i32 %16, 2048
  %137 = icmp ne i32 %136, 0
  br i1 %137, label %138, label %144

138:                                              ; preds = %135
  %139 = bitcast i32 %.2.10 to float
  %140 = getelementptr inbounds float, ptr addrspace(1) %25, i64 11
  %141 = load float, ptr addrspace(1) %140, align 4
  %142 = fadd float %139, %141
  %143 = bitcast float %142 to i32
  br label %144

144:                                              ; preds = %138, %135
  %.2.11 = phi i32 [ %143, %138 ], [ %.2.10, %135 ]
  br label %145

145:                                              ; preds = %144
  %146 = and i32 %16, 4096
  %147 = icmp ne i32 %146, 0
  br i1 %147, label %148, label %154

148:                                              ; preds = %145
  %149 = bitcast i32 %.2.11 to float
  %150 = getelementptr inbounds float, ptr addrspace(1) %25, i64 12
  %151 = load float, ptr addrspace(1) %150, align 4
  %152 = fadd float %149, %151
  %153 = bitcast float %152 to i32
  br label %154

154:                                              ; preds = %148, %145
  %.2.12 = phi i32 [ %153, %148 ], [ %.2.11, %145 ]
  br label %155

155:                                              ; preds = %154
  %156 = and i32 %16, 8192
  %157 = icmp ne i32 %156, 0
  br i1 %157, label %158, label %164

158:                                              ; preds = %155
  %159 = bitcast i32 %.2.12 to float
  %160 = getelementptr inbounds float, ptr addrspace(1) %25, i64 13
  %161 = load float, ptr addrspace(1) %160, align 4
  %162 = fadd float %159, %161
  %163 = bitcast float %162 to i32
  br label %164

164:                                              ; preds = %158, %155
  %.2.13 = phi i32 [ %163, %158 ], [ %.2.12, %155 ]
  br label %165

165:                                              ; preds = %164
  %166 = and i32 %16, 16384
  %167 = icmp ne i32 %166, 0
  br i1 %167, label %168, label %174

168:                                              ; preds = %165
  %169 = bitcast i32 %.2.13 to float
  %170 = getelementptr inbounds float, ptr addrspace(1) %25, i64 14
  %171 = load float, ptr addrspace(1) %170, align 4
  %172 = fadd float %169, %171
  %173 = bitcast float %172 to i32
  br label %174

174:                                              ; preds = %168, %165
  %.2.14 = phi i32 [ %173, %168 ], [ %.2.13, %165 ]
  br label %175

175:                                              ; preds = %174
  %176 = and i32 %16, 32768
  %177 = icmp ne i32 %176, 0
  br i1 %177, label %178, label %184

178:                                              ; preds = %175
  %179 = bitcast i32 %.2.14 to float
  %180 = getelementptr inbounds float, ptr addrspace(1) %25, i64 15
  %181 = load float, ptr addrspace(1) %180, align 4
  %182 = fadd float %179, %181
  %183 = bitcast float %182 to i32
  br label %184

184:                                              ; preds = %178, %175
  %.2.15 = phi i32 [ %183, %178 ], [ %.2.14, %175 ]
  br label %185

185:                                              ; preds = %184
  br label %186

186:                                              ; preds = %185
  br label %187

187:                                              ; preds = %186
  %188 = add i32 %.02225, 1
  %189 = icmp ule i32 %188, %6
  br i1 %189, label %8, label %7

190:                                              ; preds = %7
  %191 = bitcast i32 %.021.lcssa to float
  %192 = call i32 @llvm.amdgcn.workgroup.id.x()
  %193 = mul i32 %192, 64
  %194 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %195 = add i32 %193, %194
  %196 = zext i32 %195 to i64
  %197 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %196
  store float %191, ptr addrspace(1) %197, align 4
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
