"""Lines whose last node does not hold what they assign. `record_traps.py` exports it."""

import torch
from torch import nn
from torch.nn import functional as F


def two(x):
    return x.sum(1), x.mean(2, keepdim=True)


def flip(x):
    y = x.relu()
    return y.transpose(1, 2)


class Down(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(4, 4, 2, stride=2)

    def forward(self, x):
        y = self.conv(x)
        return y


class Wide(Down):
    def forward(self, x):
        z = super().forward(x).tanh()
        w = torch.cat([z, z], 2)
        return w


class Short(nn.Module):
    def __init__(self, a, b):
        super().__init__()
        self.short = nn.Identity() if a == b else nn.Linear(a, b)
        self.main = nn.Linear(a, b)

    def forward(self, x):
        s = self.short(x)
        m = self.main(x)
        m += s
        return m


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.down, self.wide = Down(), Wide()
        self.convs = nn.ModuleList([nn.Conv1d(4, 6, 3), nn.Conv1d(6, 5, 3), nn.Conv1d(5, 4, 3)])
        self.seq = nn.Sequential(nn.Conv1d(4, 4, 1), nn.ReLU(), nn.Conv1d(4, 7, 3))
        self.bn, self.bn2 = nn.BatchNorm1d(7), nn.BatchNorm1d(3)
        self.c2 = nn.Conv1d(7, 3, 2)
        self.a, self.b = Short(3, 3), Short(3, 5)
        self.ups = nn.ModuleList([nn.Linear(5, 9), nn.Linear(5, 8)])
        self.downs = nn.ModuleList([nn.Linear(9, 5), nn.Linear(8, 5)])
        self.lstm = nn.LSTM(5, 6, batch_first=True)
        self.mha = nn.MultiheadAttention(6, 2, batch_first=True)
        self.drop = nn.Dropout()

    def forward(self, x):
        x = self.down(self.down(x))
        x = self.wide(x)
        for _ in range(2):
            x = F.max_pool1d(x, 2)
        for conv in self.convs:
            x = F.relu(conv(x))
        for _ in range(2):
            x = self.down(x)
        s = self.seq(x)
        s = self.bn(s)
        s = self.c2(F.pad(s, (1, 2)))
        s = self.bn2(s)
        f = flip(s)
        g = f.transpose(0, 1)
        h = g.tanh().permute(1, 2, 0)
        i = h.permute(2, 0, 1)
        j = i.exp().reshape(-1, 3)
        k = j.reshape(2, -1, 3)
        u = k.sin().unsqueeze(0).unsqueeze(1)
        v = u.unsqueeze(2)
        w = v.cos().squeeze(0).squeeze(0).squeeze(0)
        y = self.b(self.a(w))
        for up, down in zip(self.ups, self.downs, strict=True):
            y = down(up(y).relu())
        pair = two(y)
        p, q = two(y * 2)
        r = self.drop(y.sum(-1, keepdim=True) + q)
        best = y.max(1)
        top = y.max(2).values
        low = y.min(1)[0]
        out, (hn, _) = self.lstm(y)
        att, _ = self.mha(out, out, out)
        att2, wts = self.mha(att, att, att)
        half = att2.abs().half()
        full = half.float()
        n = full.sum(1).shape
        parts = full.split([2, 4], -1)
        a1, a2 = full.neg().split([1, 5], -1)
        row = full[:, 0]
        col = row[:, None, :, None]
        col2 = col[None]
        lst = [full.mean(1), full.mean(2)]
        t = full.sigmoid().transpose(1, 2)
        t2 = t.transpose(1, 2)
        e = full.mean(1, keepdim=True).expand(-1, 3, -1)
        z = torch.zeros_like(full.amax(1))
        c = full.tanh() if n[0] > 1 else full
        return (
            pair[0],
            pair[1],
            p,
            r,
            best[0],
            top,
            low,
            hn,
            wts,
            parts[1],
            a1,
            a2,
            col2,
            lst[0],
            lst[1],
            t2,
            e + 1,
            z,
            c,
        )
