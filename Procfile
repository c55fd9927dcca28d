web: LAPTIME_HOST=${LAPTIME_HOST:-0.0.0.0} exec laptime serve
