import pytest

ORDERS = """\
# Orders, as the shop exports them.
dataset: orders
key: id
impact: amount

checks:
    # Sales asked for this one.
    -   kind: in_set   # keep the zeros
        column: code
        values: [007, "008"]
    -   {kind: between,  column: amount, min: 0.50, expect: failed <= 1_000}

# The end.
"""


@pytest.fixture
def shop(box):
    """Four orders, of which 3 and 4 have an unknown code, and one checks file."""
    box.write(
        "data/orders.csv", "id,code,amount,day\n1,007,10,01/02/2026\n2,008,20,02/02/2026\n3,009,30,\n4,010,40,soon\n"
    )
    box.write("queries/orders.yml", ORDERS)
    return box
