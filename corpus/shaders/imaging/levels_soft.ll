; ModuleID = '<stdin>'
source_filename = "levels_soft.cl"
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
  %18 = icmp sgt i32 %17, 224
  br i1 %18, label %19, label %23

19:                                               ; preds = %3
  %20 = sub nsw i32 %17, 224
  %21 = ashr i32 %20, 2
  %22 = add nsw i32 224, %21
  br label %23

23:                                               ; preds = %19, %3
  %.041 = phi i32 [ %22, %19 ], [ %17, %3 ]
  %24 = icmp slt i32 %.041, 0
  br i1 %24, label %25, label %26

25:                                               ; preds = %23
  br label %26

26:                                               ; preds = %25, %23
  %.142 = phi i32 [ 0, %25 ], [ %.041, %23 ]
  %27 = icmp sgt i32 %.142, 255
  br i1 %27, label %28, label %stretch.exit

28:                                               ; preds = %26
  br label %stretch.exit

stretch.exit:                                     ; preds = %26, %28
  %.243 = phi i32 [ 255, %28 ], [ %.142, %26 ]
  %29 = trunc i32 %.243 to i8
  %30 = insertelement <4 x i8> poison, i8 %29, i32 0
  %31 = extractelement <4 x i8> %10, i64 1
  %32 = zext i8 %1 to i32
  %33 = zext i8 %31 to i32
  %34 = sub nsw i32 %33, %32
  %35 = and i32 %2, 1023
  %36 = mul nsw i32 %34, %35
  %37 = ashr i32 %36, 8
  %38 = icmp sgt i32 %37, 224
  br i1 %38, label %39, label %43

39:                                               ; preds = %stretch.exit
  %40 = sub nsw i32 %37, 224
  %41 = ashr i32 %40, 2
  %42 = add nsw i32 224, %41
  br label %43

43:                                               ; preds = %39, %stretch.exit
  %.038 = phi i32 [ %42, %39 ], [ %37, %stretch.exit ]
  %44 = icmp slt i32 %.038, 0
  br i1 %44, label %45, label %46

45:                                               ; preds = %43
  br label %46

46:                                               ; preds = %45, %43
  %.139 = phi i32 [ 0, %45 ], [ %.038, %43 ]
  %47 = icmp sgt i32 %.139, 255
  br i1 %47, label %48, label %stretch.exit1

48:                                               ; preds = %46
  br label %stretch.exit1

stretch.exit1:                                    ; preds = %46, %48
  %.240 = phi i32 [ 255, %48 ], [ %.139, %46 ]
  %49 = trunc i32 %.240 to i8
  %50 = insertelement <4 x i8> %30, i8 %49, i32 1
  %51 = extractelement <4 x i8> %10, i64 2
  %52 = zext i8 %1 to i32
  %53 = zext i8 %51 to i32
  %54 = sub nsw i32 %53, %52
  %55 = and i32 %2, 1023
  %56 = mul nsw i32 %54, %55
  %57 = ashr i32 %56, 8
  %58 = icmp sgt i32 %57, 224
  br i1 %58, label %59, label %63

59:                                               ; preds = %stretch.exit1
  %60 = sub nsw i32 %57, 224
  %61 = ashr i32 %60, 2
  %62 = add nsw i32 224, %61
  br label %63

63:                                               ; preds = %59, %stretch.exit1
  %.0 = phi i32 [ %62, %59 ], [ %57, %stretch.exit1 ]
  %64 = icmp slt i32 %.0, 0
  br i1 %64, label %65, label %66

65:                                               ; preds = %63
  br label %66

66:                                               ; preds = %65, %63
  %.1 = phi i32 [ 0, %65 ], [ %.0, %63 ]
  %67 = icmp sgt i32 %.1, 255
  br i1 %67, label %68, label %stretch.exit2

68:                                               ; preds = %66
  br label %stretch.exit2

stretch.exit2:                                    ; preds = %66, %68
  %.2 = phi i32 [ 255, %68 ], [ %.1, %66 ]
  %69 = trunc i32 %.2 to i8
  %70 = insertelement <4 x i8> %50, i8 %69, i32 2
  %71 = extractelement <4 x i8> %10, i64 3
  %72 = insertelement <4 x i8> %70, i8 %71, i32 3
  %73 = call i32 @llvm.amdgcn.workgroup.id.x()
  %74 = mul i32 %73, 64
  %75 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %76 = add i32 %74, %75
  %77 = zext i32 %76 to i64
  %78 = getelementptr inbounds <4 x i8>, ptr addrspace(1) %0, i64 %77
  store <4 x i8> %72, ptr addrspace(1) %78, align 4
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
