/* Memory for a table that is read at random: zeroed, and in huge pages where the system has them.
 */
#ifndef STOKER_TRANSFORMS_TEXT_TABLE_MEMORY_H
#define STOKER_TRANSFORMS_TEXT_TABLE_MEMORY_H

#include <stddef.h>

void *table_memory_map(size_t size);               /* NULL when memory runs out */
void table_memory_unmap(void *table, size_t size); /* NULL is fine */

#endif
