from tests.docs.conftest import reader as reader
from tests.docs.conftest import tables as tables
