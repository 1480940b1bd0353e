"""Dependent demand: what a series will order becomes the demand of those it draws on."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from forestock.core.arrays import Flags, Floats, Ints, sums_by
from forestock.core.distribution import TINY
from forestock.core.forecast import Forecast
from forestock.core.settings.planning import PlanningSettings
from forestock.planning.dated import Dated
from forestock.planning.demand import Demand, share_to_come
from forestock.planning.projection import Projection
from forestock.planning.quantities import Quantities
from forestock.planning.situation import Situation

BATCH_CELLS = 500_000


def passed_on(situation: Situation, users: Ints, decided: Quantities) -> Demand:
    """The situation's demand, with the orders of `users` added to their sources.

    Today's order, and any approved one that the ERP has not seen, is firm demand for today. Later
    orders follow the user's demand, net of its stock and supply and a lead time earlier. They are
    as firm or as uncertain as that demand is.
    """
    demand, links, receipts = situation.demand, situation.links, situation.receipts
    width, forecast = len(situation.series), demand.forecast
    draws = sparse.csr_array((links.quantity, (links.user, links.source)), shape=(width, width))
    users = users[np.isin(users, links.user)]
    approved = sums_by(receipts.series, receipts.quantity * receipts.approved, width)
    firm, horizon = demand.firm, max(forecast.days - demand.today, 1)
    for part in np.array_split(users, 1 + len(users) * horizon // BATCH_CELLS):
        certain, uncertain = _later_orders(
            situation.projection.take(part),
            situation.terms.lead_time_days[part],
            situation.terms.days_left[part],
            decided.end_day[part],
            decided.gap[part] - decided.quantity[part],
            situation.settings,
        )
        certain[0] += decided.quantity[part] + approved[part]
        drawn = certain @ draws[part]
        day, source = np.nonzero(drawn)
        firm += Dated(source, day, drawn[day, source])
        forecast = _pooled(forecast, uncertain, draws[part])
    return Demand(forecast, demand.today, firm)


def _later_orders(
    projection: Projection,
    lead_time: Ints,
    last_day: Ints,
    end: Ints,
    unfilled: Floats,
    settings: PlanningSettings,
) -> tuple[Floats, Forecast]:
    """The orders after today's: a firm part with axes (day, series), and an uncertain part."""
    demand, supply = projection.demand, projection.receipts
    placed = np.arange(max(demand.forecast.days - demand.today, 1) + 1)[:, None]
    edges = np.maximum(np.minimum(placed + lead_time, last_day), end)
    daily = demand.total(edges[:-1], edges[1:])
    firm = np.diff(demand.firm.before(edges) + projection.expiring.before(edges), axis=0)
    coming = supply.before(edges[1:] + settings.expedite_days) - supply.before(end)
    short = unfilled + (daily.mean + firm).cumsum(axis=0) - coming
    short = np.where(edges[1:] > end, np.maximum(short, 0), 0)
    net = np.diff(np.maximum.accumulate(short), axis=0, prepend=0)
    share = np.clip((net - firm) / np.maximum(daily.mean, TINY), 0, 1)

    # Forecast demand is ordered at the review before it, a whole review period at a time.
    review = placed[:-1, 0] // settings.review_days * settings.review_days
    by_period = _period_sums(demand, review)
    mean = by_period @ (share * daily.mean)
    no_sale = by_period @ (share * np.log1p(-np.minimum(daily.chance, 1 - TINY)))
    own = by_period @ (share * demand.own_variance(daily))
    variance = own + demand.forecast.level_variance * mean**2
    uncertain = replace(demand.forecast, mean=mean, variance=variance, chance=-np.expm1(no_sale))
    return np.round(net - share * daily.mean, 6), uncertain


def _period_sums(demand: Demand, days: Ints) -> Floats:
    """The matrix that sums days into periods. The current one is scaled up for its days gone."""
    forecast = demand.forecast
    periods = forecast.calendar.periods_in(days + demand.today).astype(np.int64)
    belongs = periods == np.arange(forecast.horizon)[:, None]
    return belongs / np.maximum(share_to_come(forecast, demand.today), TINY)[:, None]


def _pooled(forecast: Forecast, users: Forecast, draws: sparse.csr_array) -> Forecast:
    """Add the users' demand to their sources'. Different series err independently."""
    squares, reaches = draws.power(2), draws.sign()
    mean = forecast.mean + users.mean @ draws
    level = (
        forecast.level_variance * forecast.mean.sum(axis=0) ** 2
        + (users.level_variance * users.mean.sum(axis=0) ** 2) @ squares
    ) / np.maximum(mean.sum(axis=0) ** 2, TINY)
    own = _own_variance(forecast) + _own_variance(users) @ squares
    no_sale = np.exp(np.log1p(-np.minimum(users.chance, 1 - TINY)) @ reaches)
    fractions = sparse.csr_array((draws.data % 1, draws.indices, draws.indptr), shape=draws.shape)
    split: Flags = (~users.whole @ reaches + fractions.sum(axis=0)) > 0
    return replace(
        forecast,
        mean=mean,
        variance=own + level * mean**2,
        chance=1 - (1 - forecast.chance) * no_sale,
        level_variance=level,
        whole=forecast.whole & ~split,
    )


def _own_variance(forecast: Forecast) -> Floats:
    return Demand(forecast).own_variance(forecast.per_period)
