from tests.features.catalog.conftest import shop as shop
