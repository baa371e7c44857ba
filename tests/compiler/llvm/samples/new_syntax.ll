; The function of old_syntax.ll, with what recent releases add. The comments hold traps: define { " }
source_filename = "a;b { define .cl"
target triple = "amdgcn-amd-amdhsa"

$sum = comdat any
%list = type { i32, ptr,
               { [2 x i16] } }

@table = private addrspace(4) constant [3 x i32] [i32 10, i32 20, i32 30], section ".rodata", !dbg !3
@pick = internal alias i32 (i32), ptr @0

declare void @llvm.memset.p5.i64(ptr addrspace(5) writeonly captures(none), i8, i64, i1 immarg) #1

define internal noundef range(i32 10, 31) i32 @0(i32 noundef %i) local_unnamed_addr memory(argmem: read) {
  %p = getelementptr inbounds nuw i32, ptr addrspace(4) @table, i32 %i  %x = load i32, ptr addrspace(4) %p  ret i32 %x }

define dso_local i32 @sum(i32 noundef %n) #0 comdat
    !dbg !4 {
entry:
  %node = alloca %list, align 8, addrspace(5), !DIAssignID !5
    #dbg_declare(ptr addrspace(5) %node, !6, !DIExpression(DW_OP_constu, 1, DW_OP_swap), !7)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %node)
  call void @llvm.memset.p5.i64(ptr addrspace(5) noundef align 8 dereferenceable(24) %node, i8 1, i64 24, i1 false)
  call void @llvm.assume(i1 true) [ "align"(ptr addrspace(5) %node, i64 8) ]
  %flat = addrspacecast ptr addrspace(5) %node to ptr
  %field = getelementptr inbounds nuw i8, ptr %flat, i64 18
  %short = load atomic i16, ptr %field syncscope("workgroup") acquire, align 2, !noundef !{}
  %start = zext nneg i16 %short to i32
  call void @llvm.dbg.value(metadata i32 %start, metadata !6, metadata !DIExpression()), !dbg !7
  br label %"the loop"

"the loop":
  %i = phi i32 [ 0, %entry ],
               [ %next, %"the loop" ], !dbg !7
  %total = phi i32 [ %start, %entry ], [ %more, %"the loop" ]
  %item = notail call noundef i32 @pick(i32 noundef %i) #2 "no-builtins"
  %more = add nsw i32 %total, %item
  %next = add nuw nsw i32 %i, 1
  %again = icmp samesign ult i32 %next, %n
  br i1 %again, label %"the loop", label %for.end-1, !dbg !7, !llvm.loop !0

for.end-1:
  %last = load i32, ptr addrspacecast (ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 8) to ptr)
  %result = add i32 %more, %last
  ret i32 %result
}

attributes #0 = { nounwind "target-cpu"="gfx900" }

!0 = distinct !{!0, !7, !1, !2}
!1 = !{!"llvm.loop.mustprogress"}
!2 = !{!"llvm.loop.unroll.count", i32 2}
!7 = !DILocation(line: 3, column: 1, scope: !4)
