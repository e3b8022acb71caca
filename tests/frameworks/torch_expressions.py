"""Small PyTorch expressions, by family. Each family is exported as one program over the tensors of `inputs`."""

import torch
from torch.export import Dim


def inputs():
    torch.manual_seed(0)
    return {
        "x": torch.randn(2, 4, 7, 9),
        "s": torch.randn(3, 6, 8),
        "m": torch.randn(4, 6),
        "v": torch.randn(6),
        "z": torch.tensor(1.5, dtype=torch.float64),
        "h": torch.randn(6).half(),
        "i": torch.tensor([3, -4, 5, -7, 8, 1], dtype=torch.int32),
        "u": torch.tensor([3, 4, 5, 7, 8, 1], dtype=torch.uint8),
        "k": torch.tensor([2, 0, 1]),
        "n": torch.tensor(2),
        "b": torch.tensor([True, False, True, True, False, True]),
        "w": torch.randn(6, 2, 3, 3),
    }


DYNAMIC = {"x": {0: Dim.AUTO, 2: Dim.AUTO, 3: Dim.AUTO}, "s": {0: Dim.AUTO, 1: Dim.AUTO}}

FAMILIES = {
    "promotion": """
        i / 2; 2 / i; i / i; i // 2; i // -2; v // 0.3; i % 3; i % -3; v % 0.7; i.fmod(3); v.fmod(0.7); 7 % i
        torch.div(i, 2, rounding_mode="trunc"); torch.div(i, i + 10, rounding_mode="floor"); b / 2
        torch.div(v, 0.3, rounding_mode="trunc"); torch.true_divide(i, 4); i * 0.5; i + n; i + z; h + z; h + v; h * 2.5
        u + i.to(torch.int8); u + 1; b + 1; b + b; b * b; b * 1.5; b + True; n + z; n * 2.0; 1 - i; 1.5 - u; h + i
        h + v.bfloat16(); torch.add(v, i, alpha=2); torch.sub(i, u, alpha=3); torch.rsub(v, 2, alpha=2)
        i ** 2; u ** 0.5; 2 ** u; 2.0 ** i; v.abs() ** v; i > 2.5; v <= i; i == u; i != 3; v >= 0; b < i
        torch.where(b, i, 0.5); torch.where(b, 1, 0); torch.where(b, h, v); torch.where(b, 1.0, h)
        torch.maximum(i, v); torch.minimum(u, i); torch.max(m, v); i.clamp(0, 4); i.clamp(max=2.5); v.clamp(i, None)
        v.clamp_min(0); v.clamp_max(0.5); b & b; i | u; i ^ 5; ~b; ~i; u << 1; i >> 1; torch.logical_and(v, i)
        torch.logical_or(b, v); torch.logical_xor(b, i); v.logical_not(); v.masked_fill(b, 2); i.masked_fill(b, n)
        torch.addcmul(m, v, v, value=2); torch.addcdiv(m, v, v, value=0.5); torch.lerp(m, v, 0.3); torch.atan2(v, i)
        torch.cat([i, v]); torch.stack([u, i]); v.type_as(h); v.to(i); i.double(); v.bool(); v.clone().add_(z)
        h.clone().mul_(v); i.clone().copy_(u); i.clone().fill_(3); v.clone().zero_(); n.int() + s.shape[1]
    """,
    "unary": """
        i.abs(); -i; i.sign(); i.floor(); v.floor(); v.ceil(); (v * 4).round(); (v * 4).trunc(); v.frac(); u.sqrt()
        u.rsqrt(); i.reciprocal(); i.exp(); v.exp2(); v.expm1(); u.log(); u.log2(); u.log10(); u.log1p(); i.sin()
        v.cos(); v.tan(); v.tanh().asin(); v.tanh().acos(); v.atan(); v.sinh(); v.cosh(); v.asinh(); u.acosh()
        v.tanh().atanh(); v.erf(); v.erfc(); i.sigmoid(); i.square(); v.isnan(); i.isinf(); v.isfinite(); i.relu()
        F.relu6(v * 9); F.hardtanh(v); F.hardtanh(i, -2, 3); F.hardsigmoid(v); F.hardswish(v); F.silu(v); F.mish(v)
        F.gelu(v); F.gelu(v, approximate="tanh"); F.leaky_relu(v); F.leaky_relu(v, 0.3); F.elu(v, 0.5); F.selu(v)
        F.celu(v, 2.0); F.softplus(v); F.softplus(v, 2, 1); F.softsign(v); F.logsigmoid(v); F.softshrink(v)
        F.hardshrink(v); F.threshold(v, 0.2, 7); F.prelu(x, m[:, 0]); F.prelu(v, v[:1]); F.glu(s); F.tanhshrink(v)
        F.dropout(v, 0.5, False); F.dropout2d(x, 0.5, False); v.nan_to_num(); v.detach(); (v * 9).round(decimals=1)
    """,
    "reductions": """
        i.sum(); b.sum(0); s.sum((0, 2), keepdim=True); s.sum(-1, dtype=torch.float64); s.mean(); x.mean((2, 3))
        i.mean(dtype=torch.float32); u.prod(); s.prod(1, True); s.amax(1); s.amin((0, -1), True); s.max(); i.min()
        s.max(1); s.min(-1, True); s.argmax(); s.argmax(1); s.argmin(-1, True); s.argmax(keepdim=True); b.any(); u.all()
        (s > 0).any(1); (s > 0).all(-1, True); (s > 0).any((0, 1)); s.var(); s.var(1, unbiased=False); s.std(-1)
        torch.var_mean(s, (0, 1), keepdim=True); torch.std_mean(s, 2, correction=2); s.logsumexp(1); s.norm(dim=1)
        s.norm(1); torch.linalg.vector_norm(s, float("inf"), -1); F.normalize(s, 3.0); i.cumsum(0); s.cumsum(-1)
        s.softmax(1); s.log_softmax(-1); i.softmax(0, dtype=torch.float32); z.sum(0); z.softmax(0); n.max(0)
        s.topk(3); s.topk(2, 1, False); s.sort(); s.sort(1, True); s.argsort(-1); F.cosine_similarity(s, s + 1)
        F.mse_loss(m, m * 2); F.l1_loss(m, m * 2, reduction="none"); F.cross_entropy(m[:3], k); s.count_nonzero(1)
    """,
    "movement": """
        s.view(-1, 8); s.reshape(s.shape[0], -1, 2); x.flatten(); x.flatten(1, 2); z.flatten(); s.unflatten(2, (2, -1))
        s.permute(2, 0, -2); s.transpose(0, -1); m.t(); v.t(); m.T; s.mT; s.movedim(0, 2); x.movedim((0, 1), (3, 0))
        s.swapaxes(0, 1); s.unsqueeze(-1); m[None].squeeze(); m[None].squeeze(0); m.squeeze(1); m[:1, :1].squeeze((0, 1))
        v.expand(3, -1); v.expand_as(m); m[:, :1].expand(s.shape[0], 4, 5); v.broadcast_to(2, 6); m.view_as(m.t())
        s.repeat(2, 1, 1, 3); s.tile(2); s.repeat_interleave(2, 1); m.repeat_interleave(3); s[1]; s[:, -1]; s[:, 1:]
        s[:, :-1]; s[..., ::3]; x[:, :, 1::2]; m[5:]; s.narrow(2, 1, 4); s.narrow(2, -3, 2); s.split(3, 2); s.chunk(3, 2)
        s.split([5, 3], -1); v.chunk(4); m.unbind(1); m.tensor_split(4, 1); m.tensor_split([1, 3], 1); s.flip(1, 2)
        torch.cat([s, s * 2], 1); torch.cat([m, torch.empty(0)]); torch.stack([s, s], -1); torch.hstack([m, m])
        torch.vstack([m, v]); s.roll(2, 2); m.roll((1, -2), (0, 1)); m.roll(5); s.tril(); m.triu(1); m.diagonal()
        F.pad(x, (1, 2)); F.pad(x, (1, -1, 2, 0), value=3); F.pad(x, (2, 1, 1, 2), "reflect"); F.pad(s, (1, 2), "replicate")
        F.pad(m[None], (-4, 3), "replicate"); torch.permute_copy(s, (1, 0, 2)); torch.expand_copy(v, (2, 6))
        F.pad(x, (1, 1, 2, 2), "circular"); F.pixel_shuffle(x, 2); F.pixel_unshuffle(s, 2); F.channel_shuffle(x, 2)
        s.unfold(2, 3, 2); F.unfold(x, 2, padding=1, stride=2); F.fold(m[None], (3, 4), 2); torch.meshgrid(v, m[:, 0], indexing="xy")
        torch.broadcast_tensors(m, v); s.contiguous(); s.transpose(0, 1).contiguous()
    """,
    "indexing": """
        m[k]; s[:, k]; s[:, k, k]; x[k[1:2], :, k]; x[:, k[:, None], k]; m[n]; m[:, -k]; m.index_select(1, k)
        m.gather(1, k.expand(4, 3)); F.embedding(k[None], m); F.one_hot(k, 5); m.scatter(1, k[None], 2.0)
        m.scatter(0, k[None], m[:1]); m.scatter_add(1, k[None], m); m.index_put((k,), v); m.index_put((k, k), z.float(), True)
        m.index_add(0, k, m[:3]); m.index_copy(1, k, m[:, :3]); m.slice_scatter(m[:, :2], 1, 1, 5, 2); m.select_scatter(v, 0, -1)
        m.take(k); torch.isin(i, k); torch.bucketize(v, torch.arange(-1.0, 2)); s.diff(dim=1); i.diff(2, prepend=i[:1])
        m.take_along_dim(k[None], 1); m.index_fill(1, k, 2.0); m.scatter_reduce(1, k[None], m, "amax")
    """,
    "selection": """
        v[b]; m[:, b]; b.nonzero(); v.masked_select(b); torch.ones(n.item()); v[b].sum() + n.item()
    """,
    "creation": """
        torch.zeros(2, 3); torch.ones(s.shape[1], dtype=torch.int32); torch.full((2,), 3); torch.full((2,), 3.0)
        torch.full((), True); torch.zeros_like(s); torch.ones_like(i, dtype=torch.half); torch.full_like(i, 2.5)
        i.new_zeros(2, s.shape[0]); h.new_ones(()); v.new_full((3,), 2, dtype=torch.int64); torch.arange(5); torch.eye(3)
        torch.arange(s.shape[1]); torch.arange(1, 2.5, 0.5); torch.arange(8, 1, -3, dtype=torch.float32); torch.eye(2, 4)
        torch.linspace(0, 1, 5); torch.scalar_tensor(3); torch.tensor([1, 2]) + k[:2]; torch.rand(2, 3) * 0
        torch.randn_like(s) * 0; torch.randint(5, (3,)) * 0; torch.zeros(s.shape[1] // 2, s.shape[0] % 2 + 1)
        torch.zeros(max(s.shape[1] - 9, 1)); torch.zeros(min(s.shape[1], 9) * 2); s / s.shape[1] ** 0.5; torch.zeros(s.numel())
        torch.zeros(math.ceil(s.shape[1] / 4)); torch.zeros(math.floor(s.shape[1] * 1.5)); torch.zeros(-s.shape[0] + 3 * s.shape[0] ** 2)
    """,
    "products": """
        m @ v; v @ v; v @ s; m @ s; m.mm(m.t()); s.bmm(s.mT); m.mv(v); v.dot(v); torch.outer(v, i); F.linear(m, m, m[:, 0])
        F.linear(v, m); F.linear(m, v); torch.addmm(m[0, :4], m, m.t(), beta=2, alpha=3); torch.baddbmm(z.float(), s, s.mT)
        torch.einsum("bij,ki->bkj", s, m); torch.einsum("...j,...j", s, s); F.scaled_dot_product_attention(x, x, x)
        F.scaled_dot_product_attention(s, s, s[..., :3], is_causal=True, scale=0.2)
        F.scaled_dot_product_attention(m, m, m, m[:, :4]); F.scaled_dot_product_attention(x, x[:, :2], x[:, :2], enable_gqa=True)
    """,
    "layers": """
        F.conv2d(x, w, v, 2, 1, 1, 2); F.conv2d(x[0], w, groups=2); F.conv2d(x, w[..., :2], padding="same", groups=2)
        F.conv2d(x, w, padding="valid", dilation=(1, 2), groups=2); F.conv1d(x[:, :, 0], w[:, :, 0], stride=3, groups=2)
        F.conv3d(x[:, :, None], w[:, :, None], padding=(0, 1, 2), groups=2); F.conv_transpose2d(x, w[:4], v[:4], 2, 1, 1, 2)
        F.conv_transpose1d(x[0, :, 0], w[:4, :, 0], stride=3, dilation=2); F.max_pool2d(x, 2); F.max_pool2d(x, 2, 2, 1, 1, True)
        F.max_pool2d(x[0], 3, 2, 1, return_indices=True); F.max_pool1d(s, 2, 3, ceil_mode=True); F.max_pool3d(x, 2, 1)
        F.max_pool2d(x, (2, 3), 1, dilation=2); F.avg_pool2d(x, 3, 2, 1); F.avg_pool2d(x, 3, 2, 1, True, False); F.avg_pool1d(s, 3)
        F.avg_pool2d(x, 2, divisor_override=3); F.avg_pool3d(x, 2); F.adaptive_avg_pool2d(x, 1); F.adaptive_avg_pool1d(s, 4)
        F.adaptive_avg_pool2d(x, (3, None)); F.adaptive_max_pool2d(x, (2, 4)); F.adaptive_avg_pool3d(x, 2)
        F.batch_norm(x, m[:, 0], m[:, 1].abs(), m[:, 2], m[:, 3]); F.batch_norm(m, v, v.abs()); F.batch_norm(x, None, None, training=True)
        F.layer_norm(s, (8,)); F.layer_norm(m, (4, 6), m, m); F.group_norm(x, 2, m[:, 0], m[:, 1]); F.group_norm(x, 4)
        F.max_unpool2d(*F.max_pool2d(w, 2, 1, return_indices=True), 2, 1); torch._weight_norm(m, m[:, :1], 0)
        F.instance_norm(x); F.instance_norm(x, weight=m[:, 0], bias=m[:, 1]); F.rms_norm(m, (6,), v); F.local_response_norm(x, 3)
    """,
    "resampling": """
        F.interpolate(x, scale_factor=2); F.interpolate(x, (5, 4)); F.interpolate(x, scale_factor=(0.7, 1.5), mode="bilinear")
        F.interpolate(x, (10, 11), mode="bilinear", align_corners=True); F.interpolate(x, (9, 5), mode="bicubic")
        F.interpolate(x, (4, 5), mode="nearest-exact"); F.interpolate(s, 5, mode="linear"); F.interpolate(s, scale_factor=1.5)
        F.interpolate(x[None], scale_factor=2, mode="trilinear"); F.interpolate(x, (3, 4), mode="bilinear", antialias=True)
        F.interpolate(x, scale_factor=1.5, recompute_scale_factor=True); F.interpolate(x, (2, 3), mode="area")
        F.grid_sample(x, x[..., :2], align_corners=False); F.grid_sample(x, x[..., :2], "nearest", "border", True)
    """,
}


def expressions(family):
    return [part.strip() for line in FAMILIES[family].splitlines() for part in line.split(";") if part.strip()]
