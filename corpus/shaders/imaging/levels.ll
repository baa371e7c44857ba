; ModuleID = '<stdin>'
source_filename = "levels.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @levels(ptr addrspace(1) noundef align 4 %0, i8 noundef %1, i32 noundef %2) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !7 !kernel_arg_type_qual !8 !reqd_work_group_size !9 {
  %4 = call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = mul i32 %4, 64
  %6 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = zext i32 %7 to i64
  %9 = getelementptr inbounds <4 x i8>, ptr addrspace(1) %0, i64 %8
  %10 = load <4 x i8>, ptr addrspace(1) %9, align 4
  %11 = extractelement <4 x i8> %10, i64 0
  %12 = zext i8 %1 to i32
  %13 = zext i8 %11 to i32
  %14 = sub nsw i32 %13, %12
  %15 = and i32 %2, 1023
  %16 = mul nsw i32 %14, %15
  %17 = ashr i32 %16, 8
  %18 = icmp slt i32 %17, 0
  br i1 %18, label %19, label %20

19:                                               ; preds = %3
  br label %20

20:                                               ; preds = %19, %3
  %.034 = phi i32 [ 0, %19 ], [ %17, %3 ]
  %21 = icmp sgt i32 %.034, 255
  br i1 %21, label %22, label %stretch.exit

22:                                               ; preds = %20
  br label %stretch.exit

stretch.exit:                                     ; preds = %20, %22
  %.135 = phi i32 [ 255, %22 ], [ %.034, %20 ]
  %23 = trunc i32 %.135 to i8
  %24 = insertelement <4 x i8> poison, i8 %23, i32 0
  %25 = extractelement <4 x i8> %10, i64 1
  %26 = zext i8 %1 to i32
  %27 = zext i8 %25 to i32
  %28 = sub nsw i32 %27, %26
  %29 = and i32 %2, 1023
  %30 = mul nsw i32 %28, %29
  %31 = ashr i32 %30, 8
  %32 = icmp slt i32 %31, 0
  br i1 %32, label %33, label %34

33:                                               ; preds = %stretch.exit
  br label %34

34:                                               ; preds = %33, %stretch.exit
  %.032 = phi i32 [ 0, %33 ], [ %31, %stretch.exit ]
  %35 = icmp sgt i32 %.032, 255
  br i1 %35, label %36, label %stretch.exit1

36:                                               ; preds = %34
  br label %stretch.exit1

stretch.exit1:                                    ; preds = %34, %36
  %.133 = phi i32 [ 255, %36 ], [ %.032, %34 ]
  %37 = trunc i32 %.133 to i8
  %38 = insertelement <4 x i8> %24, i8 %37, i32 1
  %39 = extractelement <4 x i8> %10, i64 2
  %40 = zext i8 %1 to i32
  %41 = zext i8 %39 to i32
  %42 = sub nsw i32 %41, %40
  %43 = and i32 %2, 1023
  %44 = mul nsw i32 %42, %43
  %45 = ashr i32 %44, 8
  %46 = icmp slt i32 %45, 0
  br i1 %46, label %47, label %48

47:                                               ; preds = %stretch.exit1
  br label %48

48:                                               ; preds = %47, %stretch.exit1
  %.0 = phi i32 [ 0, %47 ], [ %45, %stretch.exit1 ]
  %49 = icmp sgt i32 %.0, 255
  br i1 %49, label %50, label %stretch.exit2

50:                                               ; preds = %48
  br label %stretch.exit2

stretch.exit2:                                    ; preds = %48, %50
  %.1 = phi i32 [ 255, %50 ], [ %.0, %48 ]
  %51 = trunc i32 %.1 to i8
  %52 = insertelement <4 x i8> %38, i8 %51, i32 2
  %53 = extractelement <4 x i8> %10, i64 3
  %54 = insertelement <4 x i8> %52, i8 %53, i32 3
  %55 = call i32 @llvm.amdgcn.workgroup.id.x()
  %56 = mul i32 %55, 64
  %57 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %58 = add i32 %56, %57
  %59 = zext i32 %58 to i64
  %60 = getelementptr inbounds <4 x i8>, ptr addrspace(1) %0, i64 %59
  store <4 x i8> %54, ptr addrspace(1) %60, align 4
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
!4 = !{i32 1, i32 0, i32 0}
!5 = !{!"none", !"none", !"none"}
!6 = !{!"uchar4*", !"uchar", !"int"}
!7 = !{!"uchar __attribute__((ext_vector_type(4)))*", !"uchar", !"int"}
!8 = !{!"", !"", !""}
!9 = !{i32 64, i32 1, i32 1}
