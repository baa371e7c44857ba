; ModuleID = '<stdin>'
source_filename = "tone_curve.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @tone_curve(ptr addrspace(1) noundef align 4 %0, float noundef %1, float noundef %2, float noundef %3) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  %5 = alloca [5 x float], align 4, addrspace(5)
  call void @llvm.lifetime.start.p5(i64 20, ptr addrspace(5) %5) #3
  %6 = getelementptr inbounds [5 x float], ptr addrspace(5) %5, i64 0, i64 0
  store float 0.000000e+00, ptr addrspace(5) %6, align 4
  %7 = getelementptr inbounds [5 x float], ptr addrspace(5) %5, i64 0, i64 1
  store float %1, ptr addrspace(5) %7, align 4
  %8 = getelementptr inbounds [5 x float], ptr addrspace(5) %5, i64 0, i64 2
  store float %2, ptr addrspace(5) %8, align 4
  %9 = getelementptr inbounds [5 x float], ptr addrspace(5) %5, i64 0, i64 3
  store float %3, ptr addrspace(5) %9, align 4
  %10 = getelementptr inbounds [5 x float], ptr addrspace(5) %5, i64 0, i64 4
  store float 1.000000e+00, ptr addrspace(5) %10, align 4
  %11 = call i32 @llvm.amdgcn.workgroup.id.x()
  %12 = mul i32 %11, 64
  %13 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %14 = add i32 %12, %13
  %15 = zext i32 %14 to i64
  %16 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %15
  %17 = load float, ptr addrspace(1) %16, align 4
  %18 = call float @llvm.maxnum.f32(float %17, float 0.000000e+00)
  %19 = call float @llvm.minnum.f32(float %18, float 0x3FEFF7CEE0000000)
  %20 = fmul float %19, 4.000000e+00
  %21 = fptosi float %20 to i32
  %22 = sext i32 %21 to i64
  %23 = getelementptr inbounds [5 x float], ptr addrspace(5) %5, i64 0, i64 %22
  %24 = load float, ptr addrspace(5) %23, align 4
  %25 = add nsw i32 %21, 1
  %26 = sext i32 %25 to i64
  %27 = getelementptr inbounds [5 x float], ptr addrspace(5) %5, i64 0, i64 %26
  %28 = load float, ptr addrspace(5) %27, align 4
  %29 = sext i32 %21 to i64
  %30 = getelementptr inbounds [5 x float], ptr addrspace(5) %5, i64 0, i64 %29
  %31 = load float, ptr addrspace(5) %30, align 4
  %32 = fsub float %28, %31
  %33 = sitofp i32 %21 to float
  %34 = fsub float %20, %33
  %35 = call float @llvm.fmuladd.f32(float %32, float %34, float %24)
  %36 = call i32 @llvm.amdgcn.workgroup.id.x()
  %37 = mul i32 %36, 64
  %38 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %39 = add i32 %37, %38
  %40 = zext i32 %39 to i64
  %41 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %40
  store float %35, ptr addrspace(1) %41, align 4
  call void @llvm.lifetime.end.p5(i64 20, ptr addrspace(5) %5) #3
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p5(i64 immarg, ptr addrspace(5) nocapture) #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.maxnum.f32(float, float) #2

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.minnum.f32(float, float) #2

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #2

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p5(i64 immarg, ptr addrspace(5) nocapture) #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #2

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workitem.id.x() #2

attributes #0 = { convergent norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx900" "target-features"="+16-bit-insts,+ci-insts,+dpp,+gfx8-insts,+gfx9-insts,+s-memrealtime,+s-memtime-inst,+wavefrontsize64" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { nounwind }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 1, i32 2}
!4 = !{i32 1, i32 0, i32 0, i32 0}
!5 = !{!"none", !"none", !"none", !"none"}
!6 = !{!"float*", !"float", !"float", !"float"}
!7 = !{!"", !"", !"", !""}
!8 = !{i32 64, i32 1, i32 1}
