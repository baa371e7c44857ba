; ModuleID = '<stdin>'
source_filename = "checksum_unrolled.cl"
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__oclc_ABI_version = weak_odr hidden local_unnamed_addr addrspace(4) constant i32 500

; Function Attrs: convergent norecurse nounwind
define protected amdgpu_kernel void @checksum(ptr addrspace(1) noundef align 1 %0, ptr addrspace(1) noundef align 4 %1) #0 !kernel_arg_addr_space !4 !kernel_arg_access_qual !5 !kernel_arg_type !6 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !reqd_work_group_size !8 {
  br label %4

3:                                                ; preds = %90
  %.012.lcssa = phi i32 [ %.2.7, %90 ]
  br label %93

4:                                                ; preds = %2, %90
  %.01116 = phi i32 [ 0, %2 ], [ %91, %90 ]
  %.01215 = phi i32 [ -1, %2 ], [ %.2.7, %90 ]
  %5 = call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = mul i32 %5, 64
  %7 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = mul i32 %8, 4
  %10 = add i32 %9, %.01116
  %11 = zext i32 %10 to i64
  %12 = getelementptr inbounds i8, ptr addrspace(1) %0, i64 %11
  %13 = load i8, ptr addrspace(1) %12, align 1
  %14 = zext i8 %13 to i32
  %15 = xor i32 %.01215, %14
  br label %16

16:                                               ; preds = %4
  %17 = and i32 %15, 1
  %18 = icmp ne i32 %17, 0
  br i1 %18, label %19, label %22

19:                                               ; preds = %16
  %20 = lshr i32 %15, 1
  %21 = xor i32 %20, -306674912
  br label %24

22:                                               ; preds = %16
  %23 = lshr i32 %15, 1
  br label %24

24:                                               ; preds = %22, %19
  %.2 = phi i32 [ %21, %19 ], [ %23, %22 ]
  br label %25

25:                                               ; preds = %24
  %26 = and i32 %.2, 1
  %27 = icmp ne i32 %26, 0
  br i1 %27, label %30, label %28

28:                                               ; preds = %25
  %29 = lshr i32 %.2, 1
  br label %33

30:                                               ; preds = %25
  %31 = lshr i32 %.2, 1
  %32 = xor i32 %31, -306674912
  br label %33

33:                                               ; preds = %30, %28
  %.2.1 = phi i32 [ %32, %30 ], [ %29, %28 ]
  br label %34

34:                                               ; preds = %33
  %35 = and i32 %.2.1, 1
  %36 = icmp ne i32 %35, 0
  br i1 %36, label %39, label %37

37:                                               ; preds = %34
  %38 = lshr i32 %.2.1, 1
  br label %42

39:                                               ; preds = %34
  %40 = lshr i32 %.2.1, 1
  %41 = xor i32 %40, -306674912
  br label %42

42:                                               ; preds = %39, %37
  %.2.2 = phi i32 [ %41, %39 ], [ %38, %37 ]
  br label %43

43:                                               ; preds = %42
  %44 = and i32 %.2.2, 1
  %45 = icmp ne i32 %44, 0
  br i1 %45, label %48, label %46

46:                                               ; preds = %43
  %47 = lshr i32 %.2.2, 1
  br label %51

48:                                               ; preds = %43
  %49 = lshr i32 %.2.2, 1
  %50 = xor i32 %49, -306674912
  br label %51

51:                                               ; preds = %48, %46
  %.2.3 = phi i32 [ %50, %48 ], [ %47, %46 ]
  br label %52

52:                                               ; preds = %51
  %53 = and i32 %.2.3, 1
  %54 = icmp ne i32 %53, 0
  br i1 %54, label %57, label %55

55:                                               ; preds = %52
  %56 = lshr i32 %.2.3, 1
  br label %60

57:                                               ; preds = %52
  %58 = lshr i32 %.2.3, 1
  %59 = xor i32 %58, -306674912
  br label %60

60:                                               ; preds = %57, %55
  %.2.4 = phi i32 [ %59, %57 ], [ %56, %55 ]
  br label %61

61:                                               ; preds = %60
  %62 = and i32 %.2.4, 1
  %63 = icmp ne i32 %62, 0
  br i1 %63, label %66, label %64

64:                                               ; preds = %61
  %65 = lshr i32 %.2.4, 1
  br label %69

66:                                               ; preds = %61
  %67 = lshr i32 %.2.4, 1
  %68 = xor i32 %67, -306674912
  br label %69

69:                                               ; preds = %66, %64
  %.2.5 = phi i32 [ %68, %66 ], [ %65, %64 ]
  br label %70

70:                                               ; preds = %69
  %71 = and i32 %.2.5, 1
  %72 = icmp ne i32 %71, 0
  br i1 %72, label %75, label %73

73:                                               ; preds = %70
  %74 = lshr i32 %.2.5, 1
  br label %78

75:                                               ; preds = %70
  %76 = lshr i32 %.2.5, 1
  %77 = xor i32 %76, -306674912
  br label %78

78:                                               ; preds = %75, %73
  %.2.6 = phi i32 [ %77, %75 ], [ %74, %73 ]
  br label %79

79:                                               ; preds = %78
  %80 = and i32 %.2.6, 1
  %81 = icmp ne i32 %80, 0
  br i1 %81, label %84, label %82

82:                                               ; preds = %79
  %83 = lshr i32 %.2.6, 1
  br label %87

84:                                               ; preds = %79
  %85 = lshr i32 %.2.6, 1
  %86 = xor i32 %85, -306674912
  br label %87

87:                                               ; preds = %84, %82
  %.2.7 = phi i32 [ %86, %84 ], [ %83, %82 ]
  br label %88

88:                                               ; preds = %87
  br label %89

89:                                               ; preds = %88
  br label %90

90:                                               ; preds = %89
  %91 = add nsw i32 %.01116, 1
  %92 = icmp slt i32 %91, 4
  br i1 %92, label %4, label %3, !llvm.loop !9

93:                                               ; preds = %3
  %94 = xor i32 %.012.lcssa, -1
  %95 = call i32 @llvm.amdgcn.workgroup.id.x()
  %96 = mul i32 %95, 64
  %97 = call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  %98 = add i32 %96, %97
  %99 = zext i32 %98 to i64
  %100 = getelementptr inbounds i32, ptr addrspace(1) %1, i64 %99
  store i32 %94, ptr addrspace(1) %100, align 4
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
!4 = !{i32 1, i32 1}
!5 = !{!"none", !"none"}
!6 = !{!"uchar*", !"uint*"}
!7 = !{!"const", !""}
!8 = !{i32 64, i32 1, i32 1}
!9 = distinct !{!9, !10}
!10 = !{!"llvm.loop.unroll.disable"}
