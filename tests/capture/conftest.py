from tests.tables.conftest import bench, postgres, shop

__all__ = ["bench", "postgres", "shop"]
