"""How much to order today: the need, then a quantity that can be ordered."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from forestock.core.arrays import Flags, Floats, Ints
from forestock.core.settings.planning import PlanningSettings, Unmet
from forestock.planning.dated import Dated
from forestock.planning.demand import Demand
from forestock.planning.need import demand_to_cover, lost_sales_cover
from forestock.planning.projection import Projection
from forestock.planning.service import service_levels
from forestock.planning.terms import YEAR_DAYS, Terms

BATCH_RATE_DAYS = 91
"""An economic batch is sized for the average demand of this many days after it arrives."""
BATCH_SELLS_CHANCE = 0.7
"""Batches, and safety stock by default, are cut to what sells with this chance within a year."""


@dataclass(frozen=True)
class Quantities:
    """One entry per series."""

    end_day: Ints
    """Today's order must last until this day, when the next one could arrive."""
    service_level: Floats
    """The chance of no shortage that was aimed at."""
    cover: Floats
    """The units to provide for the forecast demand until then, safety stock included."""
    gap: Floats
    """The cover less the supply that arrives in time. Negative when there is more than enough."""
    pulled_in: Floats
    """The part of the gap that later orders can fill, if they are expedited."""
    need: Floats
    """The rest of the gap."""
    batch: Floats
    """The least that is worth its ordering cost."""
    slow_lot: Floats
    """The smallest order, where it is not bought because most of it would stay unsold."""
    quantity: Floats


def order_quantities(
    projection: Projection, terms: Terms, settings: PlanningSettings, unmet: Unmet
) -> Quantities:
    demand, arrival, spread = projection.demand, terms.lead_time_days, terms.lead_time_spread_days
    end = _end_day(terms, settings.review_days)
    level = service_levels(demand, terms, end, settings.review_days, unmet)
    projection = _with_reserves(projection, end, spread * special.ndtri(np.maximum(level, 0.5)))
    slip = spread * demand.total(arrival, end).mean / np.maximum(end - arrival, 1)
    if unmet is Unmet.LOST:
        cover = lost_sales_cover(projection, arrival, end, slip, level)
    else:
        cover = demand_to_cover(demand, 0 * end, end, slip, level)
    if "service_level" not in settings.model_fields_set:
        cover, level = _likely_to_sell(demand, terms, end, cover, level)

    gap = np.round(cover - projection.available(end), 6)
    shortfall = np.where(terms.ending, 0, np.maximum(gap, 0))
    receipts = projection.receipts
    later = receipts.before(end + settings.expedite_days) - receipts.before(end)
    pulled_in = np.minimum(shortfall, later)
    need = np.round(shortfall - pulled_in, 6)

    batch = _economic_batch(projection, terms)
    wanted = np.where(need > 0, np.maximum(need, batch), 0)
    quantity = orderable(wanted, terms, demand.forecast.whole)
    supply = projection.available(end) + pulled_in
    # Only a lot that is mostly rounding may be held back, and never from firm demand.
    lot = np.where((supply >= 0) & (quantity >= 2 * need), quantity, 0)
    slow_lot = _stays_unsold(demand, terms, supply, lot, settings.slow_lot_days)
    held_back = _can_wait(demand, terms, end, level, supply, lot) | (slow_lot > 0)
    quantity = np.where(held_back, 0, quantity)
    return Quantities(end, level, cover, gap, pulled_in, need, batch, slow_lot, quantity)


def orderable(quantity: Floats, terms: Terms, whole: Flags) -> Floats:
    """Round up, once, to the minimum and to whole packs. Nothing stays nothing."""
    pack = np.where(np.isnan(terms.pack_size), np.where(whole, 1, 0.001), terms.pack_size)
    packs = np.ceil(np.round(np.fmax(quantity, terms.minimum_order) / pack, 6))
    return np.where(quantity > 0, np.round(np.maximum(packs, 1) * pack, 6), 0)


def _end_day(terms: Terms, review_days: int) -> Ints:
    """An opening order covers a full review period from the launch."""
    arrival = terms.lead_time_days
    opening = terms.launch_day < arrival + review_days
    end = np.where(opening, np.maximum(arrival, terms.launch_day), arrival) + review_days
    return np.minimum(end, arrival + np.ceil(terms.life_days).astype(np.int64))


def _with_reserves(projection: Projection, end: Ints, safety_days: Floats) -> Projection:
    """Set aside at once what will expire, and firm demand that a late next order would miss."""
    firm = projection.demand.firm
    exposed = firm.before(end + np.ceil(safety_days).astype(np.int64)) - firm.before(end)
    reserved = projection.expiring.before(end) + exposed
    return replace(projection, opening=projection.opening - reserved, expiring=Dated.none())


def _likely_to_sell(
    demand: Demand, terms: Terms, end: Ints, cover: Floats, level: Floats
) -> tuple[Floats, Floats]:
    """The cover and its level, without safety stock that only a default asks for and may not sell.

    For an item that has sold once or never, a high quantile is years of demand.
    """
    assumed = terms.default_service_level & (terms.launch_day == 0)
    if not assumed.any():
        return cover, level
    soon, year = demand.total(0, end), demand.total(0, end + YEAR_DAYS)
    expected = np.where(soon.whole, np.rint(soon.mean), soon.mean)
    most = np.maximum(year.quantile(1 - BATCH_SELLS_CHANCE), expected)
    cut = assumed & (cover > most)
    return np.where(cut, most, cover), np.where(
        cut, np.minimum(level, 1 - soon.exceedance(most)), level
    )


def _economic_batch(projection: Projection, terms: Terms) -> Floats:
    """Harris's economic order quantity, cut to what is likely to sell after the stock in hand."""
    demand, arrival = projection.demand, terms.lead_time_days
    priced = (terms.order_cost > 0) & (terms.holding_cost_per_year > 0)
    if not priced.any():
        return np.zeros(len(arrival))
    yearly = demand.expected(arrival, arrival + BATCH_RATE_DAYS) * YEAR_DAYS / BATCH_RATE_DAYS
    holding = np.where(priced, terms.holding_cost_per_year, 1)
    economic = np.sqrt(2 * np.where(priced, terms.order_cost, 0) * yearly / holding)
    last = arrival + np.minimum(terms.life_days, YEAR_DAYS).astype(np.int64)
    sells = demand.total(arrival, last).quantile(1 - BATCH_SELLS_CHANCE)
    available = projection.available(last)
    sold_first = np.minimum(demand.total(0, arrival).mean, np.maximum(available, 0))
    return np.clip(sells + sold_first - available, 0, economic)


def _can_wait(
    demand: Demand, terms: Terms, end: Ints, level: Floats, supply: Floats, lot: Floats
) -> Flags:
    """Where holding a whole lot until the next review costs more than the shortage it prevents.

    Only costs can say so, and not a service level.
    """
    free = np.isnan(terms.service_level) & (lot > 0)
    if not free.any():
        return free
    total = demand.total(0, end)
    late = terms.lead_time_spread_days * total.mean / np.maximum(end, 1)
    total = replace(total, variance=total.variance + late**2)
    return free & (total.shortfall(supply) - total.shortfall(supply + lot) < (1 - level) * lot)


def _stays_unsold(demand: Demand, terms: Terms, supply: Floats, lot: Floats, days: int) -> Floats:
    """The lots of which half is unlikely to sell, after the supply, in so many days or its life."""
    if not lot.any():
        return lot
    last = terms.lead_time_days + np.minimum(days, terms.life_days)
    half_sells = demand.total(0, last).exceedance(supply + lot / 2)
    return np.where(half_sells < 0.5, lot, 0)
