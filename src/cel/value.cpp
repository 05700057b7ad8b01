#include "cel/value.h"
