; ModuleID = '<stdin>'
source_filename = "random_walk.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @random_walk(ptr addrspace(1) noundef align 8 %0, ptr addrspace(1) noundef align 4 %1, float noundef %2, float noundef %3, float noundef %4) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  %6 = call i32 @llvm.amdgcn.workgroup.id.x()
  %7 = mul i32 %6, 64
  %8 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %9 = add i32 %7, %8
  %10 = zext i32 %9 to i64
  %11 = getelementptr inbounds i64, ptr addrspace(1) %0, i64 %10
  %12 = load i64, ptr addrspace(1) %11, align 8
  br label %14

13:                                               ; preds = %23
  %.014.lcssa = phi float [ %22, %23 ]
  br label %26

14:                                               ; preds = %5, %23
  %.01318 = phi i32 [ 0, %5 ], [ %24, %23 ]
  %.01417 = phi float [ 1.000000e+00, %5 ], [ %22, %23 ]
  %.01516 = phi i64 [ %12, %5 ], [ %16, %23 ]
  %15 = mul i64 %.01516, 6364136223846793005
  %16 = add i64 %15, 1
  %17 = fmul float %.01417, %2
  %18 = lshr i64 %16, 40
  %19 = trunc i64 %18 to i32
  %20 = uitofp i32 %19 to float
  %21 = call float @llvm.fmuladd.f32(float %20, float 0x3E70000000000000, float -5.000000e-01)
  %22 = call float @llvm.fmuladd.f32(float %17, float %21, float %.01417)
  br label %23

23:                                               ; preds = %14
  %24 = add nsw i32 %.01318, 1
  %25 = icmp slt i32 %24, 12
  br i1 %25, label %14, label %13, !llvm.loop !9

26:                                               ; preds = %13
  %27 = fcmp ogt float %.014.lcssa, %3
  br i1 %27, label %28, label %31

28:                                               ; preds = %26
  %29 = fsub float %.014.lcssa, %3
  %30 = fmul float %29, 0x3FEF5C2900000000
  br label %31

31:                                               ; preds = %28, %26
  %.0 = phi float [ %30, %28 ], [ 0.000000e+00, %26 ]
  %32 = call i32 @llvm.amdgcn.workgroup.id.x()
  %33 = mul i32 %32, 64
  %34 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %35 = add i32 %33, %34
  %36 = zext i32 %35 to i64
  %37 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %36
  store float %.0, ptr addrspace(1) %37, align 4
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
!4 = !{i32 1, i32 1, i32 0, i32 0, i32 0}
!5 = !{!"none", !"none", !"none", !"none", !"none"}
!6 = !{!"ulong*", !"float*", !"float", !"float", !"float"}
!7 = !{!"const", !"", !"", !"", !""}
!8 = !{i32 64, i32 1, i32 1}
!9 = distinct !{!9, !10}
!10 = !{!"llvm.loop.unroll.disable"}
