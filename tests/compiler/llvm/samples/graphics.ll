define amdgpu_ps <2 x float> @shadow(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %s, float %t, i32 %o) {
  %lit = call float @llvm.amdgcn.image.sample.c.l.o.2darray.f32.f32(i32 1, i32 %o, float 0.5, float %s, float %t, float 3.0, float 2.0, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %two = call <2 x float> @llvm.amdgcn.image.sample.d.1d.v2f32.f32.f32(i32 10, float 0.25, float 0.75, float %lit, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  ret <2 x float> %two
}

define amdgpu_cs void @copy_texel(ptr addrspace(4) inreg %table, i32 %x, i32 %y) {
  %second = getelementptr <8 x i32>, ptr addrspace(4) %table, i32 1
  %from = load <8 x i32>, ptr addrspace(4) %table
  %to = load <8 x i32>, ptr addrspace(4) %second
  %size = call <2 x float> @llvm.amdgcn.image.getresinfo.2d.v2f32.i32(i32 9, i32 0, <8 x i32> %from, i32 0, i32 0)
  %width = extractelement <2 x float> %size, i32 0
  %count = bitcast float %width to i32
  %old = call i32 @llvm.amdgcn.image.atomic.cmpswap.1d.i32.i32(i32 %count, i32 7, i32 %x, <8 x i32> %to, i32 0, i32 0)
  %texel = call <4 x float> @llvm.amdgcn.image.load.mip.2d.v4f32.i32(i32 15, i32 %x, i32 %y, i32 %old, <8 x i32> %from, i32 0, i32 0)
  call void @llvm.amdgcn.image.store.2d.v4f32.i32(<4 x float> %texel, i32 15, i32 %y, i32 %x, <8 x i32> %to, i32 0, i32 0)
  ret void
}

define amdgpu_cs void @scale(<4 x i32> inreg %buffer, <4 x i32> inreg %settings) {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %offset = shl i32 %lane, 2
  %factor = call float @llvm.amdgcn.s.buffer.load.f32(<4 x i32> %settings, i32 4, i32 0)
  %x = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %buffer, i32 %offset, i32 0, i32 0)
  %y = fmul fast float %x, %factor
  %z = call float @llvm.amdgcn.fmed3.f32(float %y, float 4.0, float %factor)
  call void @llvm.amdgcn.raw.buffer.store.f32(float %z, <4 x i32> %buffer, i32 %offset, i32 256, i32 0)
  ret void
}
