import os
from typing import Any, Literal, TypedDict, TypeVar, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Self, Unpack  # noqa: UP035 (the module serves Python 3.9 too)

__all__ = ["Denoiser", "DenoiserStream", "Detector", "DetectorStream", "Mapper", "__version__"]
__version__: str

_Sample = TypeVar("_Sample", np.float32, np.float64, np.int16)
_Samples = NDArray[np.float32] | NDArray[np.float64] | NDArray[np.int16]
_Event = tuple[Literal["start", "end"], float]

class _Rules(TypedDict, total=False):
    onset: float | None
    offset: float | None
    min_pause: float | None
    min_speech: float | None
    padding: float | None
    max_speech: float | None
    pack: float | None

@final
class Denoiser:
    def __new__(cls, model: str | os.PathLike[str] | None = None) -> Self: ...
    def enhance(
        self, samples: NDArray[_Sample], rate: float, *, attenuation_limit: float | None = None
    ) -> NDArray[_Sample]: ...
    def stream(self, rate: float, *, attenuation_limit: float | None = None) -> DenoiserStream: ...

@final
class DenoiserStream:
    attenuation_limit: float | None
    @property
    def delay_samples(self) -> int: ...
    def push(self, samples: NDArray[_Sample]) -> NDArray[_Sample]: ...
    def process(self, samples: NDArray[_Sample]) -> NDArray[_Sample]: ...
    def finish(self) -> NDArray[Any]: ...

@final
class Detector:
    def __new__(cls, model: str | os.PathLike[str] | None = None) -> Self: ...
    @property
    def hop_s(self) -> float: ...
    def probabilities(self, samples: _Samples, rate: float, *, channel: int | None = None) -> NDArray[np.float32]: ...
    def segments(
        self, samples: _Samples, rate: float, *, channel: int | None = None, **rules: Unpack[_Rules]
    ) -> list[tuple[float, float]]: ...
    def stream(self, rate: float, *, channel: int | None = None, **rules: Unpack[_Rules]) -> DetectorStream: ...

@final
class DetectorStream:
    @property
    def delay_samples(self) -> int: ...
    @property
    def probabilities(self) -> NDArray[np.float32]: ...
    def push(self, samples: _Samples) -> list[_Event]: ...
    def finish(self) -> list[_Event]: ...

@final
class Mapper:
    def __new__(cls, model: str | os.PathLike[str]) -> Self: ...
    def features(self, samples: _Samples, rate: float) -> NDArray[np.float32]: ...
    def map(self, features: ArrayLike) -> NDArray[np.float32]: ...
