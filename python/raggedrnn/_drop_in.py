"""Older pickles of an accelerated module that pickles its own attributes name these modules."""

import sys

from raggedrnn._torch.drop_in import causes, service

sys.modules.update({f"{__name__}.causes": causes, f"{__name__}.service": service})
