"""One simulated shop, and servers on loopback that show it as Shopify, WooCommerce and Square would."""

from standins.server import Reply, Request, StandIn
from standins.shop import SimulatedShop
from standins.shopify import ShopifyStandIn
from standins.square import SquareStandIn
from standins.woocommerce import WooCommerceStandIn

VENDORS = {"shopify": ShopifyStandIn, "woocommerce": WooCommerceStandIn, "square": SquareStandIn}
__all__ = ["VENDORS", "Reply", "Request", "SimulatedShop", "StandIn"]
