; ModuleID = '<stdin>'
source_filename = "envelope_8.cl"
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

15:                                               ; preds = %218
  %.0.lcssa = phi i32 [ %.2.7, %218 ]
  br label %221

16:                                               ; preds = %5, %218
  %.030 = phi i32 [ %13, %5 ], [ %.2.7, %218 ]
  %.02629 = phi i32 [ 0, %5 ], [ %219, %218 ]
  br label %17

17:                                               ; preds = %16
  %18 = call i32 @llvm.amdgcn.workgroup.id.x()
  %19 = mul i32 %18, 64
  %20 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %21 = add i32 %19, %20
  %22 = mul i32 %.02629, 8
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
  %46 = mul i32 %.02629, 8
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
  %67 = call i32 @llvm.amdgcn.workgroup.id.x()
  %68 = mul i32 %67, 64
  %69 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %70 = add i32 %68, %69
  %71 = mul i32 %.02629, 8
  %72 = add i32 %70, %71
  %73 = add i32 %72, 2
  %74 = zext i32 %73 to i64
  %75 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %74
  %76 = load float, ptr addrspace(1) %75, align 4
  %77 = bitcast i32 %.2.1 to float
  %78 = fcmp ogt float %76, %77
  br i1 %78, label %79, label %90

79:                                               ; preds = %66
  %80 = bitcast i32 %.2.1 to float
  %81 = fsub float %76, %80
  %82 = call i32 @llvm.amdgcn.workgroup.id.x()
  %83 = mul i32 %82, 64
  %84 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %85 = add i32 %83, %84
  %86 = zext i32 %85 to i64
  %87 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %86
  store float %81, ptr addrspace(1) %87, align 4
  %88 = fmul float %76, %3
  %89 = bitcast float %88 to i32
  br label %90

90:                                               ; preds = %79, %66
  %.2.2 = phi i32 [ %89, %79 ], [ %.2.1, %66 ]
  br label %91

91:                                               ; preds = %90
  %92 = call i32 @llvm.amdgcn.workgroup.id.x()
  %93 = mul i32 %92, 64
  %94 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %95 = add i32 %93, %94
  %96 = mul i32 %.02629, 8
  %97 = add i32 %95, %96
  %98 = add i32 %97, 3
  %99 = zext i32 %98 to i64
  %100 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %99
  %101 = load float, ptr addrspace(1) %100, align 4
  %102 = bitcast i32 %.2.2 to float
  %103 = fcmp ogt float %101, %102
  br i1 %103, label %104, label %115

104:                                              ; preds = %91
  %105 = bitcast i32 %.2.2 to float
  %106 = fsub float %101, %105
  %107 = call i32 @llvm.amdgcn.workgroup.id.x()
  %108 = mul i32 %107, 64
  %109 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %110 = add i32 %108, %109
  %111 = zext i32 %110 to i64
  %112 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %111
  store float %106, ptr addrspace(1) %112, align 4
  %113 = fmul float %101, %3
  %114 = bitcast float %113 to i32
  br label %115

115:                                              ; preds = %104, %91
  %.2.3 = phi i32 [ %114, %104 ], [ %.2.2, %91 ]
  br label %116

116:                                              ; preds = %115
  %117 = call i32 @llvm.amdgcn.workgroup.id.x()
  %118 = mul i32 %117, 64
  %119 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %120 = add i32 %118, %119
  %121 = mul i32 %.02629, 8
  %122 = add i32 %120, %121
  %123 = add i32 %122, 4
  %124 = zext i32 %123 to i64
  %125 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %124
  %126 = load float, ptr addrspace(1) %125, align 4
  %127 = bitcast i32 %.2.3 to float
  %128 = fcmp ogt float %126, %127
  br i1 %128, label %129, label %140

129:                                              ; preds = %116
  %130 = bitcast i32 %.2.3 to float
  %131 = fsub float %126, %130
  %132 = call i32 @llvm.amdgcn.workgroup.id.x()
  %133 = mul i32 %132, 64
  %134 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %135 = add i32 %133, %134
  %136 = zext i32 %135 to i64
  %137 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %136
  store float %131, ptr addrspace(1) %137, align 4
  %138 = fmul float %126, %3
  %139 = bitcast float %138 to i32
  br label %140

140:                                              ; preds = %129, %116
  %.2.4 = phi i32 [ %139, %129 ], [ %.2.3, %116 ]
  br label %141

141:                                              ; preds = %140
  %142 = call i32 @llvm.amdgcn.workgroup.id.x()
  %143 = mul i32 %142, 64
  %144 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %145 = add i32 %143, %144
  %146 = mul i32 %.02629, 8
  %147 = add i32 %145, %146
  %148 = add i32 %147, 5
  %149 = zext i32 %148 to i64
  %150 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %149
  %151 = load float, ptr addrspace(1) %150, align 4
  %152 = bitcast i32 %.2.4 to float
  %153 = fcmp ogt float %151, %152
  br i1 %153, label %154, label %165

154:                                              ; preds = %141
  %155 = bitcast i32 %.2.4 to float
  %156 = fsub float %151, %155
  %157 = call i32 @llvm.amdgcn.workgroup.id.x()
  %158 = mul i32 %157, 64
  %159 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %160 = add i32 %158, %159
  %161 = zext i32 %160 to i64
  %162 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %161
  store float %156, ptr addrspace(1) %162, align 4
  %163 = fmul float %151, %3
  %164 = bitcast float %163 to i32
  br label %165

165:                                              ; preds = %154, %141
  %.2.5 = phi i32 [ %164, %154 ], [ %.2.4, %141 ]
  br label %166

166:                                              ; preds = %165
  %167 = call i32 @llvm.amdgcn.workgroup.id.x()
  %168 = mul i32 %167, 64
  %169 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %170 = add i32 %168, %169
  %171 = mul i32 %.02629, 8
  %172 = add i32 %170, %171
  %173 = add i32 %172, 6
  %174 = zext i32 %173 to i64
  %175 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %174
  %176 = load float, ptr addrspace(1) %175, align 4
  %177 = bitcast i32 %.2.5 to float
  %178 = fcmp ogt float %176, %177
  br i1 %178, label %179, label %190

179:                                              ; preds = %166
  %180 = bitcast i32 %.2.5 to float
  %181 = fsub float %176, %180
  %182 = call i32 @llvm.amdgcn.workgroup.id.x()
  %183 = mul i32 %182, 64
  %184 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %185 = add i32 %183, %184
  %186 = zext i32 %185 to i64
  %187 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %186
  store float %181, ptr addrspace(1) %187, align 4
  %188 = fmul float %176, %3
  %189 = bitcast float %188 to i32
  br label %190

190:                                              ; preds = %179, %166
  %.2.6 = phi i32 [ %189, %179 ], [ %.2.5, %166 ]
  br label %191

191:                                              ; preds = %190
  %192 = call i32 @llvm.amdgcn.workgroup.id.x()
  %193 = mul i32 %192, 64
  %194 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %195 = add i32 %193, %194
  %196 = mul i32 %.02629, 8
  %197 = add i32 %195, %196
  %198 = add i32 %197, 7
  %199 = zext i32 %198 to i64
  %200 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %199
  %201 = load float, ptr addrspace(1) %200, align 4
  %202 = bitcast i32 %.2.6 to float
  %203 = fcmp ogt float %201, %202
  br i1 %203, label %204, label %215

204:                                              ; preds = %191
  %205 = bitcast i32 %.2.6 to float
  %206 = fsub float %201, %205
  %207 = call i32 @llvm.amdgcn.workgroup.id.x()
  %208 = mul i32 %207, 64
  %209 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %210 = add i32 %208, %209
  %211 = zext i32 %210 to i64
  %212 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %211
  store float %206, ptr addrspace(1) %212, align 4
  %213 = fmul float %201, %3
  %214 = bitcast float %213 to i32
  br label %215

215:                                              ; preds = %204, %191
  %.2.7 = phi i32 [ %214, %204 ], [ %.2.6, %191 ]
  br label %216

216:                                              ; preds = %215
  br label %217

217:                                              ; preds = %216
  br label %218

218:                                              ; preds = %217
  %219 = add i32 %.02629, 1
  %220 = icmp ule i32 %219, %14
  br i1 %220, label %16, label %15

221:                                              ; preds = %15
  %222 = bitcast i32 %.0.lcssa to float
  %223 = call i32 @llvm.amdgcn.workgroup.id.x()
  %224 = mul i32 %223, 64
  %225 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %226 = add i32 %224, %225
  %227 = zext i32 %226 to i64
  %228 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %227
  store float %222, ptr addrspace(1) %228, align 4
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
