"""What exports call each column, best name first. Case, spacing and punctuation do not count."""

from forestock.data.reading.sheet import plain_name

_ITEM = (
    "sku, sku id, sku no, sku nr, sku number, sku code, stock code, item id, item no, item nr, "
    "item number, item code, item ref, item ref no, product id, product no, product number, "
    "product code, part no, part number, part id, article no, article number, article id, "
    "material number, material no, unique id, variant sku, lineitem sku, item, product, part, "
    "article, material, ean, upc, barcode"
)
_ITEM_NAME = "item description, product description, item name, product name"
_ORDERED_UNITS = "order quantity, order qty, quantity ordered, qty ordered, ordered quantity, "

_EVERYWHERE = {
    "sku": f"{_ITEM}, product name, item name",
    "location": "location id, location code, store id, store no, store nbr, store number, "
    "store code, store, warehouse id, warehouse code, warehouse, site id, site, branch id, branch, "
    "plant, shop id, shop, outlet, depot, location name, store name",
    "quantity": f"qty, units, {_ORDERED_UNITS} ordered qty, line item quantity, lineitem quantity",
    "customer": "customer id, customer no, customer number, customer code, client id, client, "
    "customer name",
    "supplier": "supplier id, supplier code, vendor id, vendor no, vendor, supplier name, "
    "vendor name",
    "price": "unit price, sell price, selling price, sales price, sale price, list price",
    "end": "end date, valid to, valid until, until, to date, to",
    "status": "line status, order status, po status",
    "due": "due date, date due, expected, expected date, expected delivery date, eta, "
    "promised date, scheduled delivery date, requested date, required date, delivery date",
}
_STARTING = "start date, start, valid from, effective date, from date, from, ds, day"

_BY_TABLE = {
    "sales.date": "ds, sales date, sale date, order date, invoice date, transaction date, "
    "business date, posting date, document date, timestamp, date time, created at, week start, "
    "week starting, week commencing, week beginning, week end, week ending, week ending date, "
    "period start, day, period, week, year week, month, year month, ship date",
    "sales.quantity": "y, units sold, quantity sold, qty sold, sold quantity, sales quantity, "
    f"sales qty, unit sales, sales units, qty, units, demand, {_ORDERED_UNITS} ordered qty, "
    "lineitem quantity, quantity shipped, qty shipped, sold, sales",
    "sales.sku": f"{_ITEM}, product name, item name, row labels",
    "sales.in_stock": "is in stock",
    "sales.status": "line status, order status, transaction type, document type",
    "sales.description": f"{_ITEM_NAME}, lineitem name",
    "items.description": f"{_ITEM_NAME}, name",
    "items.lead_time_days": "lead time in days, lead days, lead time, lead time weeks, "
    "lead time in weeks, lead time months, lead time in months",
    "items.unit_cost": "cost, cost price, standard cost, purchase price",
    "items.order_cost": "ordering cost",
    "items.minimum_order": "moq, min order, minimum order quantity, min order quantity, "
    "min order qty",
    "items.pack_size": "case pack, case size, order multiple",
    "items.shelf_life_days": "shelf life, shelf life weeks, shelf life months",
    "items.launch": "launch date",
    "items.discontinued": "discontinued date, end of life",
    "prices.date": f"{_STARTING}, week start, week",
    "events.date": _STARTING,
    "events.event": "event name, holiday, name, description",
    "inventory.on_hand": "on hand quantity, on hand qty, quantity on hand, qty on hand, "
    "stock on hand, soh, stock, inventory, in stock, quantity, qty",
    "inventory.date": "as of, as of date, stock date, snapshot date",
    "inventory.backordered": "backorder, backorders, backordered quantity",
    "inventory.expires": "expiry, expiry date, expiration date, best before",
    "orders.order_id": "order no, order number, po, po id, po no, po number, purchase order, order",
    "orders.ordered": "order date, ordered date, date ordered, po date",
    "orders.received": "received date, date received, receipt date, delivered date",
    "orders.received_quantity": "received qty, quantity received, qty received, delivered quantity",
    "price_tiers.minimum_quantity": "min quantity, min qty, from quantity, quantity, qty",
    "price_tiers.unit_price": "price, unit cost, cost",
    "components.sku": f"parent, parent sku, parent item, assembly, {_ITEM}",
    "components.component": "component sku, component id, child, child sku, child item",
    "components.quantity": "qty, quantity per, qty per",
}


def usual_names(table: str, column: str) -> list[str]:
    others = _BY_TABLE.get(f"{table}.{column}") or _EVERYWHERE.get(column)
    return [plain_name(name) for name in (column, *(others.split(",") if others else ()))]
