; Written as LLVM 3.4 printed it: typed pointers, no result types, and blocks named only in comments.
target datalayout = "e-p:64:64:64-i64:64:64-v128:128:128"

%list = type { i32, %list*, %later }
%later = type { [2 x i16] }

@"odd name" = internal unnamed_addr constant [3 x i32] [i32 10, i32 20, i32 30], align 4

define internal fastcc signext i32 @"pick one"(i32) nounwind readonly {
  %2 = getelementptr inbounds [3 x i32]* @"odd name", i32 0, i32 %0
  %3 = load i32* %2, align 4, !tbaa !2
  ret i32 %3
}

define i32 @sum(i32 %n) #7 {
  %node = alloca %list, align 8
  %bytes = bitcast %list* %node to i8*
  call void @llvm.memset.p0i8.i64(i8* %bytes, i8 1, i64 24, i32 8, i1 false)
  call void @llvm.dbg.declare(metadata !{%list* %node}, metadata !2), !dbg !2
  %field = getelementptr %list* %node, i64 0, i32 2, i32 0, i32 1
  %short = load i16* %field
  zext i16 %short to i32
  br label %2

; <label>:2                                       ; preds = %2, %0
  %i = phi i32 [ 0, %0 ], [ %next, %2 ]
  %total = phi i32 [ %1, %0 ], [ %more, %2 ]
  %item = tail call fastcc i32 (i32)* @"pick one"(i32 %i) nounwind
  %more = add nsw i32 %total, %item
  %next = add nuw i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %2, label %3, !llvm.loop !0

; <label>:3
  %last = load i32* getelementptr inbounds ([3 x i32]* @"odd name", i64 0, i64 2)
  %result = add i32 %more, %last
  ret i32 %result
}

!0 = metadata !{metadata !0, metadata !1}
!1 = metadata !{metadata !"llvm.loop.unroll.count", i32 2}
