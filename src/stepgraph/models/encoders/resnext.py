"""ResNeXt (Xie et al., 2017) up to its last stage, under torchvision's names so that published weights load."""

from collections.abc import Mapping
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stepgraph.errors import StepgraphError
from stepgraph.models.settings import ResNeXtShape
from stepgraph.models.tensor_files import read_tensors


class Block(nn.Module):
    def __init__(self, inputs: int, inner: int, outputs: int, groups: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(inputs, inner, 1, bias=False), nn.BatchNorm2d(inner)
        self.conv2, self.bn2 = nn.Conv2d(inner, inner, 3, stride, 1, groups=groups, bias=False), nn.BatchNorm2d(inner)
        self.conv3, self.bn3 = nn.Conv2d(inner, outputs, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if inputs != outputs:
            self.downsample.extend([nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)])

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn1(self.conv1(x)).relu_()
        y = self.bn2(self.conv2(y)).relu_()
        return torch.relu_(self.bn3(self.conv3(y)) + self.downsample(x))


class ResNeXt(nn.Module):
    """[n, 3, 256, 256] pixels to [n, width, 8, 8] cells."""

    def __init__(self, shape: ResNeXtShape) -> None:
        super().__init__()
        self.shape, self.width = shape, shape.stem
        self.conv1, self.bn1 = nn.Conv2d(3, shape.stem, 7, 2, 3, bias=False), nn.BatchNorm2d(shape.stem)
        self.layer1, self.layer2, self.layer3, self.layer4 = map(self._stage, range(4))

    def _stage(self, number: int) -> nn.Sequential:
        shape, stage = self.shape, nn.Sequential()
        inner, outputs = shape.groups * shape.group_width << number, 4 * shape.stem << number
        for block in range(shape.blocks[number]):
            stage.append(Block(self.width, inner, outputs, shape.groups, 2 if number and not block else 1))
            self.width = outputs
        return stage

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.conv1(pixels.contiguous(memory_format=torch.channels_last))
        x = F.max_pool2d(self.bn1(x).relu_(), 3, 2, 1)
        cells: Tensor = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return cells


def shape_of(weights: Mapping[str, Tensor]) -> ResNeXtShape:
    inner, group_width = weights["layer1.0.conv2.weight"].shape[:2]
    blocks = [sum(k.startswith(f"layer{n}.") and k.endswith(".conv1.weight") for k in weights) for n in (1, 2, 3, 4)]
    stem = len(weights["conv1.weight"])
    return ResNeXtShape.model_validate(
        {"blocks": blocks, "stem": stem, "groups": inner // group_width, "group_width": group_width}
    )


def load_resnext(path: Path) -> ResNeXt:
    weights = read_tensors(path)
    try:
        network = ResNeXt(shape_of(weights))
        network.load_state_dict({name: value for name, value in weights.items() if not name.startswith("fc.")})
    except (KeyError, RuntimeError, AttributeError):
        raise StepgraphError(f"{path} does not hold a ResNeXt under torchvision's names: name another file.") from None
    return network
